# shellcheck shell=bash
# Completes sketchctl's commands and options, and otherwise file names.
complete -o default -C 'sketchctl --complete' sketchctl
