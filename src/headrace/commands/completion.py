"""Print a shell's completion script. It asks `headrace __complete LINE`, so it is never stale."""

from headrace.core.errors import UsageError
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome

# Each falls back on file names when there is no candidate.
SCRIPTS = {
    "bash": r"""_headrace() {
    local line=${COMP_LINE:0:COMP_POINT} candidate _
    local word=${line##* }
    # Bash replaces only what follows the last : or = of a word.
    local kept=${word%"$2"}
    COMPREPLY=()
    while IFS=$'\t' read -r candidate _; do
        COMPREPLY+=("${candidate#"$kept"}")
    done < <(command headrace __complete "$line" 2>/dev/null)
}
complete -o default -F _headrace headrace""",
    "zsh": r"""#compdef headrace
_headrace() {
    local -a found
    found=(${(f)"$(command headrace __complete "${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
    found=(${${found//:/\\:}/$'\t'/:})
    if (( $#found )); then _describe headrace found; else _files; fi
}
if [[ $funcstack[1] == _headrace ]]; then _headrace "$@"; else compdef _headrace headrace; fi""",
    "fish": r"""function __headrace_complete
    set -l word (commandline -ct)
    set -l before (commandline -opc)
    set -l found (command headrace __complete "$before $word" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$word"
    end
end
complete -c headrace -f -a '(__headrace_complete)'""",
}


def run(invocation: Invocation) -> Outcome:
    script = SCRIPTS.get(invocation.options.get("shell", ""))
    if script is None:
        raise UsageError(f"Name a shell: {', '.join(SCRIPTS)}.")
    invocation.answer(script)
    return Outcome()
