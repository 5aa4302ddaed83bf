"""Saved prompts to and from a dump. They merge as datasets do."""

from __future__ import annotations

from collections import Counter
from typing import Any

from evalnb.candidates.prompt import Prompt
from evalnb.errors import ConflictError, InvalidInputError
from evalnb.formats.prompt_files import History, PromptMeta, VersionMeta
from evalnb.models import as_model, remake_model
from evalnb.records import names, secrets
from evalnb.specs import released
from evalnb.specs.models import EndpointSpec
from evalnb.store import Db, library, sharing
from evalnb.transfer import tags
from evalnb.transfer.outcome import Transfer
from evalnb.transfer.payloads import time_of, time_text


def histories(db: Db, warnings: list[str]) -> list[History]:
    """A key that was not known as one when its prompt was saved is hidden now."""
    secrets.remember_environment()
    found: dict[str, History] = {}
    for name, version, spec in library.prompts(db):
        shown, note = secrets.hide_known_in([spec, version.note])
        if (shown, note) != (spec, version.note):
            warnings.append(f"The prompt {name!r} holds an API key in v{version.number}. The dump has it hidden.")
        history = found.setdefault(name, History(PromptMeta(name, []), []))
        history.meta.versions.append(VersionMeta(version.id, time_text(version.created_at), list(version.tags), note))
        history.specs.append(shown)
    for name, history in found.items():
        history.meta.tags_left = tags.as_dumped(sharing.left_by_prompt_tags(db, name))
    return list(found.values())


def unseen(ours: list[History], theirs: list[History]) -> Counter[str]:
    """How much of each kind a dump would overwrite."""
    by_name, found = {history.meta.name: history for history in ours}, Counter[str]()
    for their in theirs:
        our = by_name.get(their.meta.name, History(PromptMeta(their.meta.name, []), []))
        _check_history(our, their)
        found["prompt version"] += max(len(their.specs) - len(our.specs), 0)
        found["prompt tag"] += tags.unseen(_tags(our), _tags(their), len(our.specs))
        notes = zip(_notes(our), _notes(their), strict=False)
        found["prompt note"] += sum(tags.joined(one, other) != one for one, other in notes)
    return found


def merge(db: Db, incoming: list[History], added: Transfer, only_new: bool) -> None:
    """With `only_new`, no tag goes back to a version that it left."""
    by_name = {history.meta.name: history for history in histories(db, [])}
    for their in incoming:
        name = names.check_name("prompt", their.meta.name)
        our, notes = by_name.get(name, History(PromptMeta(name, []), [])), _notes(their)
        _check_history(our, their)
        for index in range(len(our.specs), len(their.specs)):
            spec = _checked(their.specs[index], f"The store's prompt {name!r}, v{index + 1}")
            library.add_prompt(db, name, index + 1, spec, notes[index], time_of(their.meta.versions[index].created_at))
            added.prompt_versions += 1
        moves, warnings = tags.merged(_tags(our), _tags(their), versions=len(their.specs), only_new=only_new)
        for move in moves:
            sharing.put_prompt_tag(db, name, *move)
        for number, (one, other) in enumerate(zip(_notes(our), notes, strict=False), 1):
            if (note := tags.joined(one, other)) != one:
                sharing.set_prompt_note(db, name, number, note)
                warnings += [f"the store has another note on v{number}. Both are kept."] if note != other else []
        added.warnings += [f"The prompt {name}: {warning}" for warning in warnings]
        if sum(one.meta.name == name for one in incoming) > 1:  # as when its folder was copied
            by_name = {history.meta.name: history for history in histories(db, [])}


def _tags(history: History) -> dict[str, tags.Tag]:
    return tags.tags_of(history.meta.versions, history.meta.tags_left)


def _notes(history: History) -> list[str]:
    return [secrets.hide_known(names.check_text("note", version.note)) for version in history.meta.versions]


def _check_history(ours: History, theirs: History) -> None:
    for number, (one, other) in enumerate(zip(ours.specs, theirs.specs, strict=False), 1):
        if not library.is_same_prompt(one, secrets.hide_known_in(other)):
            raise ConflictError(
                f"The history of the prompt {theirs.meta.name!r} disagrees: v{number} in the store is not the "
                f"workspace's v{number}. Nothing was changed. Load the store into a new workspace and save your "
                "prompt there."
            )


def _checked(spec: dict[str, Any], place: str) -> dict[str, Any]:
    """A file may have been edited, so it is held to what `save_prompt` would have stored."""
    spec = spec | {part: spec.get(part) for part in ("system", "model")}
    try:
        if not isinstance(spec["model"], str | dict | None):
            raise TypeError("its model is no name and no object")
        model = released.model_from(spec["model"])
        if not model.can_be_remade():
            raise ValueError("its model cannot be made from what the file says")
        made = remake_model(model)
        parts = {part: item for part, item in spec.items() if part not in ("template", "model")}
        Prompt(spec["template"], model=made, **parts)
        has_key = isinstance(model, EndpointSpec) and (
            "api_key" in model.params.shown or not as_model(made).spec().can_be_remade()
        )
    except InvalidInputError as error:
        raise InvalidInputError(f"{place}: {error.cause}", "Restore or correct its file.") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InvalidInputError(f"{place} is damaged ({error}).", "Restore or correct its file.") from None
    if has_key or secrets.hide_known_in(spec) != spec:
        raise InvalidInputError(f"{place} holds an API key, and keys are never stored.", "Take it out of the file.")
    return spec
