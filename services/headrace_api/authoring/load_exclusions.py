"""For a load's form: what each kind of source, kind of target and mode rules out."""

from headrace.definitions.ends.database_source import READING_KEYS
from headrace.definitions.ends.end import parts_of_end
from headrace.definitions.ends.source import Source
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.jobs.sync import NOT_FOR_TABLES, NOT_REPLICATED, SyncJob

REPLICATE = "mode:replicate"


def exclusions_of(job: type[LoadJob]) -> dict[str, list[str]]:
    into_files = ["keys", "checks", "mode:upsert", REPLICATE]
    if job is not SyncJob:
        return {"target:file": into_files, "target:table": ["target.schema", REPLICATE]}
    found = {
        "target:file": [*into_files, "incremental", "source.once"],
        REPLICATE: [".".join(path) for path in NOT_REPLICATED],
        **{f"mode:{mode}": ["replication_slot"] for mode in ("append", "overwrite", "upsert")},
    }
    for kind in (part.about for part in parts_of_end(Source)):
        found[f"source:{kind.name}"] = [
            *(key for key in READING_KEYS if key not in kind.job_keys),
            *(
                [*NOT_FOR_TABLES, "target.table", "checks"]
                if kind.name == "tables"
                else ["target.schema"]
            ),
            *([] if kind.is_database else [REPLICATE]),
        ]
    return found
