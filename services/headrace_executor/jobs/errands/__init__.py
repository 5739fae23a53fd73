"""A runner for each kind of errand: a module that ends with `async def run(context) -> Result`."""

ERRANDS = {
    "find_files": "headrace_executor.jobs.errands.find_files",
    "find_arrivals": "headrace_executor.jobs.errands.find_arrivals",
    "tend_slot": "headrace_executor.jobs.errands.replication_slot",
}
