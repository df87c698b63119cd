# SPDX-License-Identifier: BSD-2-Clause
# Bash completion for inftrace. It asks the program for its commands, options and choices.

_inftrace_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# The argument of the option in $prev, by its name in the help.
_inftrace_argument() {
	case $1 in
	FILE | OUT | PATH) _filedir ;;
	PID*) _pids ;;
	NAME) _usergroup ;;
	# The refusal lists the words. The --help after it keeps the command from ever running.
	FORMAT | KEY | KIND | TABLE)
		_inftrace_offer "$("$program" "${words[1]}" "$prev" '?' --help 2>&1 |
			sed -nE "/ takes (.*), not '\?'/{ s/.* takes (.*), not.*/\1/; s/,| or\b//g; p }")"
		;;
	esac
}

_inftrace() {
	# shellcheck disable=SC2034
	local cur prev words cword split program=$1 options argument i

	_init_completion -s || return
	__expand_tilde_by_ref program
	if ((cword == 1)) || [[ $prev == help && $cword == 2 ]]; then
		_inftrace_offer --help --version \
			"$("$program" --help 2> /dev/null | sed -nE 's/^  ([a-z]+)  +[A-Z].*/\1/p')"
		return
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- && ${words[1]} == @(record|top) ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	options=$(ARGP_HELP_FMT=rmargin=2000 "$program" "${words[1]}" --help 2> /dev/null |
		grep -oE '^ +(-., )?--[a-z-]+(=[^ ]+)?')
	argument=$(awk -F '[ ,=]+' -v option="$prev" '/=/ && ($2 == option || $3 == option) {
		sub(/[^=]*=/, ""); print }' <<< "$options")
	if [[ $argument ]]; then
		_inftrace_argument "$argument"
	elif [[ $cur == -* ]]; then
		_inftrace_offer "$(grep -oE -- '--[a-z-]+' <<< "$options")"
	else
		_filedir
	fi
}

complete -F _inftrace inftrace
