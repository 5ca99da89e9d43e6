# shellcheck shell=bash
# bash completion for tutti. The words come from the program itself.

_tutti() {
  local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} help words=
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$program" --help | sed -n '/^Subcommands:/,$ s/^  \([a-z]*\) .*/\1/p')"
  elif [[ $command == run ]]; then
    ((COMP_CWORD > 2)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
    return
  else
    help=$("$program" "$command" --help 2>/dev/null)
    if [[ $word == -* ]]; then
      words=$(sed -n 's/^ *\(-.,\)\{0,1\}\(--[a-z-]*\).*/\2/p' <<<"$help")
    elif [[ $previous == -* && $help =~ $previous(,--[a-z-]+)?\ [A-Z]+(:\{([^\}]*)\})? ]]; then
      # The option's choices; without any, file names.
      words=${BASH_REMATCH[3]//,/ }
    elif [[ $help == *Usage:*collective* ]]; then
      words='allgather allgatherv allreduce alltoall alltoallv alltoallw barrier bcast exscan gather gatherv
        reduce reduce_scatter reduce_scatter_block scan scatter scatterv neighbor_allgather neighbor_allgatherv
        neighbor_alltoall neighbor_alltoallv neighbor_alltoallw'
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _tutti tutti
