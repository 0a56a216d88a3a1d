"""Amazon Bedrock's Converse API, whose blocks have one key that names their kind."""

from ...rows import leaves
from . import shapes
from .shapes import Fields, as_list, in_snake_case


def blocks_of(block: Fields) -> list[Fields] | None:
    match list(block.items()):
        case [("toolUse", dict(use))]:
            return [shapes.call(use.get("toolUseId"), use.get("name"), use.get("input"))]
        case [("toolResult", dict(result))] if "content" in result:
            parts = [_part_of_result(part) for part in as_list(result["content"])]
            return [shapes.output(result.get("toolUseId"), parts)]
        case [("guardContent", {"text": {"text": words} as guarded})]:
            is_retrieved = "grounding_source" in as_list(guarded.get("qualifiers"))
            return [shapes.document(words) if is_retrieved else shapes.text(words)]
        case [("searchResult", dict(found))]:
            return [shapes.document("\n\n".join(leaves(found)))]
        case [("citationsContent", {"content": list(parts)})]:
            return parts
        case [("image" | "video" | "audio" | "guardContent", dict())]:
            return [shapes.media()]
        case [("document", {"source": dict(source)} as file)]:
            texts = [in_snake_case(part).get("text") for part in as_list(source.get("content"))]
            return [shapes.document(source.get("text") or texts or None) | {"context": file.get("context")}]
        case [("reasoningContent" | "cachePoint" | "toolAddition" | "toolRemoval", dict())]:
            return []
    return None


def _part_of_result(part: object) -> Fields:
    match part:
        case {"text": words} | {"json": words}:
            return shapes.text(words)
        case {"image": _} | {"video": _} | {"document": _} if translated := blocks_of(part):  # type: ignore[arg-type]
            return translated[0]
    return shapes.text(part)
