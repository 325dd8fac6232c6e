# Runs a context's bash code. Each request on descriptor 3 is a command, ended by a NUL, that sources a file. The reply
# is its exit status, as a line of JSON.
unset SANDCHAIN_KERNEL
exec 200<&3 201>&1 202>&2 3<&-

# On the supervisor's interrupt, return from every function and sourced file: a DEBUG trap runs before each command.
trap 'if ((${#BASH_SOURCE[@]})); then
  set +ex
  __interrupted=1
  trap "if ((\${#BASH_SOURCE[@]})); then return 130; else trap - DEBUG; fi" DEBUG
  return 130
fi' 41

# A return from the wait builtin leaves the children that were killed unreaped, and counted, until the shell next forks.
# With -e, -u or -x left on, one script's choice would end the shell, or fill the output, in later ones.
while {
  __status=$?
  builtin set +eux
  if [[ $__interrupted ]]; then
    __interrupted=
    (:)
  fi
  builtin printf '{"exit_code": %d}\n' "$__status" >&200
  IFS= builtin read -r -d '' -u 200 __request
} 2>/dev/null; do
  builtin eval "$__request" </dev/null >&201 2>&202 200<&- 201>&- 202>&-
done
