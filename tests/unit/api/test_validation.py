from headrace.definitions.problems import MOST_PROBLEMS
from headrace_api.definition_store.validation import newly_broken
from tests.unit.definitions.samples import catalog_of, definitions, workflow

SCRIPT = "kind: Script\nname: s\nlanguage: bash\ntext: 'true'"


def test_a_new_fault_is_found_behind_any_number_of_old_ones():
    jobs = "- {name: j, type: bash, script: 'echo ${day:-x}'}"
    old = [workflow(jobs, "params: {day: mon}\n", f"w{n}") for n in range(MOST_PROBLEMS + 5)]
    stored = definitions("\n---\n".join([*old, workflow("- {name: j, type: bash, use: s}")]))
    before, after = catalog_of(SCRIPT), catalog_of(SCRIPT.replace("bash", "python"))
    assert newly_broken(stored, before, before) == []
    assert [each.file for each in newly_broken(stored, before, after)] == ['workflow "w"']
