# Bash completion for perflua. Commands and options come from --help, so they cannot fall behind.
# shellcheck shell=bash

# Offers the lines of standard input that start with the word being completed.
_perflua_offer() {
    local line
    while IFS= read -r line; do
        [[ $line == "$1"* ]] && COMPREPLY+=("$line")
    done
}

# A counter path has backslashes and spaces, so it is completed inside single quotes.
_perflua_offer_paths() {
    local typed=${2#\'}
    _perflua_offer "$typed" < <("$1" typeperf -qx 2>/dev/null | grep -v "'")
}

_perflua() {
    local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]}
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _perflua_offer "$word" < <(
            "$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'
            printf '%s\n' --help --version
        )
    elif [[ $word == -* ]]; then
        _perflua_offer "$word" < <(
            { "$program" "$command" --help 2>/dev/null && echo '  --help'; } |
                sed -n 's/^ \{2,6\}\([-/]\)/\1/; T; s/  .*//p; t; p' |
                grep -oE -- '(^| )--?[A-Za-z][A-Za-z-]*' | tr -d ' ' | sort -u
        )
    elif [[ $word == \'* && ($command == query || $command == typeperf) ]]; then
        _perflua_offer_paths "$program" "$word"
    fi
}

# With nothing to offer, file names are completed.
complete -o default -F _perflua perflua
