import os
import subprocess

from headrace_executor.processes.marks import children_of


def test_children_are_found_without_the_kernels_list_of_them():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        assert child.pid in children_of(os.getpid())
        assert children_of(child.pid) == set()
