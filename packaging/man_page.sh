#!/usr/bin/env bash
# Writes boldloop(1) from the program's own help. Usage: man_page.sh PROGRAM OUTPUT
set -euo pipefail

verbatim() {
  echo .nf
  sed 's/\\/\\e/g; s/-/\\-/g; s/^/\\\&/'
  echo .fi
}

{
  echo ".TH BOLDLOOP 1 \"\" \"$("$1" --version)\""
  printf '%s\n' '.SH NAME' 'boldloop \- real-time fMRI decoding for neurofeedback' '.SH DESCRIPTION' \
    'It is a research tool, not a medical device. The manual is in /usr/share/doc/boldloop, or likewise under another prefix.' '.SH COMMANDS'
  for command in $("$1" --help | sed -n '/^Subcommands:/,$s/^  \([a-z]\+\).*/\1/p'); do
    echo ".SS $command"
    "$1" "$command" --help | verbatim
  done
  printf '%s\n' '.SH EXIT STATUS' '0 when done, 2 for bad input or usage, and 1 for anything else.' '.SH SETTINGS'
  "$1" config | verbatim
} | gzip -9n >"$2"
