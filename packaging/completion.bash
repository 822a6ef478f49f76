# Asks the program itself, so that it cannot fall behind.
_boldloop() {
  local word=$2 choices
  if ((COMP_CWORD == 1)); then
    choices=$("$1" --help | sed -n '/^Subcommands:/,$s/^  \([a-z]\+\).*/\1/p')
  elif [[ $3 == --set || $3 == --sweep ]]; then
    choices=$("$1" config | awk '/^\[/ { section = substr($0, 2, length - 2) } /^[a-z]/ { print section "." $1 "=" }')
    compopt -o nospace 2>/dev/null
  elif [[ $word == -* ]]; then
    choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(-[^ ]*\).*/\1/p' | tr , ' ')
  elif [[ $3 == ctl ]]; then
    choices=$("$1" ctl --help | sed -n '/^Actions:/,$s/^  \([a-z]\+\).*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _boldloop boldloop
