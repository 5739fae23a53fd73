from headrace_api.main import serve

serve()
