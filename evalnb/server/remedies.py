"""Remedies in terms of routes and request fields. An empty one means that no request does it."""

import re

from evalnb.errors import Advice, explain
from evalnb.evaluators import remarks

_PARAMS = {"field=": "'field': ", "case_sensitive=False": "'case_sensitive': false in 'params'"}

WORDINGS = {
    # Reading files
    "name_delimiter": "",
    "name_encoding": "",
    "name_utf16": "",
    "try_utf8": "",
    "map_column": "Move the value into 'inputs' or 'metadata'.",
    "drop_unnamed": "Give every key a name.",
    "other_delimiter": "",
    "other_encoding": "",
    "other_sheet": "",
    "no_header": "",
    "name_rows": "",
    "rename_column": "{known}",
    "name_images": "",
    "place_image": "",
    "import_log": "",
    "log_dataset": "",
    "score_log": "",
    # Datasets
    "same_column": "If two are one, give them one key.",
    "take_new": "",
    "keep_both": "",
    "keep_equal": "",
    "keep_exact": "",
    "whole_shares": "",
    "cascade": "Add ?cascade=true to delete them too.",
    "delete_dataset": "",
    "force_edit": "",
    "get_dataset": "",
    "leave_out": "Import into another dataset, or, for a task, leave it out of 'instance_ids'.",
    "list_datasets": "See GET /datasets/api/datasets for what is left.",
    "list_examples": "",
    "name_format": "Set 'format' to sft or dpo.",
    "on_conflict": "Nothing was imported.",
    "open_dataset": "Choose another name, or spell it that way to use it.",
    "read_by_id": "",
    "tuning_format": "Set 'format' to sft or dpo.",
    "update_or_drop_ids": "Give it another 'id'.",
    # Traces and tasks
    "check_base_url": "",
    "choose_questions": "Name the questions that are the reference in 'schemas'.",
    "keep_equal_traces": "",
    "overwrite_edits": "To undo that, set 'force' to true.",
    "settle_ties": "",
    "declare_bounds": "",
    "list_instances": "See GET /admin/eval/progress for the ids.",
    "list_malformed": "",
    "list_tasks": "See GET /admin/eval/progress for what is left.",
    "list_traces": "See GET /admin/eval/ingested_traces for the ids.",
    "open_task": "",
    "sample_traces": "",
    # Experiments and comparisons
    "add_label": "Correct it, or add it to 'labels' in 'params'.",
    "classify": "Name classification in 'evaluators'.",
    "name_field": "Name the part to score as 'field' in 'params'.",
    "fix_direction": "",
    "force_resume": "",
    "force_reuse": "",
    "list_experiments": "See GET /datasets/api/experiments.",
    "name_preference": "Give these another 'name'.",
    "judge_pairs": "Record some at /datasets/api/preferences.",
    "confirm": "Run both on unseen rows to confirm it.",
    "pass_again": "",
    "name_metric": "",
    "key_variable": "Put the key in an environment variable, and name that in api_key_env.",
    "pass_candidate": "",
    "pass_evaluator": "",
    "rename_metric": "Give one of the 'evaluators' another 'key'.",
    "new_cap": "",
    "resume_run": "",
    "was_forced": "",
    "rescore_alike": "",
    "rescore_as_of": "",
    "rescore_to_add": "",
    "save_model": "List {name} under models in the server's configuration.",
    "slice_by": "",
    # The workspace
    "close_client": "Close that connection.",
    "force_dump": "",
    "name_storage": "",
    "open_writable": "",
    "read_only": "Check its permissions, or copy it to a folder that can be written.",
    "wait_longer": "Try again.",
}


def worded(message: str) -> str:
    """A run's warning for HTTP. One that was stored with the run is text by now, and has no remedy to look up."""
    if isinstance(message, Advice):
        return explain(message, WORDINGS)
    return re.sub(
        remarks.ARGUMENTS,
        lambda found: f"'{name}' in 'params'" if (name := found["named"]) else _PARAMS[found[0]],
        message,
    )
