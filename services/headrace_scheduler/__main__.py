from headrace.service.imports import import_service

import_service("scheduler").serve()
