"""Keep the plugin's generic tests able to fail."""

from typing import Any

from headrace.bridge.macros import Function, around
from headrace.builtin.data_tests import outside_of
from headrace.context.scope import NodeScope


@around()
def default__test_accepted_values(
    scope: NodeScope, theirs: Function, model: Any, column_name: Any, values: Any, quote: Any = True
) -> Any:
    if outside_of(values, quote) == "is not null":
        return f"select {column_name} from {model} where {column_name} is not null"
    # NOT IN with a null in its list matches nothing.
    listed = [v for v in values if v is not None and (quote or str(v).lower() != "null")]
    escape = scope.lookup("escape_single_quotes")
    for index, value in enumerate(listed if quote else ()):
        if "'" in str(value):
            # Projects escape an apostrophe to get past dbt, so an escaped one counts as one.
            listed[index] = escape(str(value).replace("''", "'").replace("\\'", "'"))
    return theirs(model, column_name, listed, quote)
