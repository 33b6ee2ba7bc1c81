# Completion for bash. It reads the commands and options from the program's own help.
_faultline() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} program=$1 choices
  program=${program/#\~/$HOME}
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$program" --help | sed -n '/^Commands/,$ s/^  \([a-z]*\) .*/\1/p')"
  elif [[ $word == -* ]]; then
    choices=$("$program" "${COMP_WORDS[1]}" --help-all 2>/dev/null | sed -n 's/^  \(-. \[ \)\?\(--[a-z-]*\).*/\2/p')
  elif [[ $before == --device ]]; then
    choices='cpu cuda'
  elif [[ $before == --method || $before == --arch ]]; then
    choices=$("$program" "${COMP_WORDS[1]}" --help-all 2>/dev/null | tr -s '\n ' ' ' |
      sed -n "s/.* $before NAME One of: \([^(.]*\).*/\1/p" | tr -d ,)
  fi
  # With no choices, bash goes on to file names.
  mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}
complete -o default -F _faultline faultline
