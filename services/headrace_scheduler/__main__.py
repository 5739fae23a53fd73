from headrace_scheduler.main import serve

serve()
