from headrace_supervisor.main import serve

serve()
