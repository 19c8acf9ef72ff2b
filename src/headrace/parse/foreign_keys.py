"""The `to:` of a foreign key, which names its parent with ref() or source()."""

from headrace.core.nodes import Ref


def parent_reference(text: str) -> Ref | tuple[str, str] | None:
    import ast

    try:
        call = ast.parse(text.strip(), mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            return None
        names = [str(ast.literal_eval(argument)) for argument in call.args]
        versions = [ast.literal_eval(keyword.value) for keyword in call.keywords]
    except (SyntaxError, ValueError):
        return None
    if call.func.id == "source" and len(names) == 2:
        return names[0], names[1]
    if call.func.id == "ref" and len(names) in (1, 2):
        return Ref(names[-1], names[0] if len(names) == 2 else None, *versions[:1])
    return None
