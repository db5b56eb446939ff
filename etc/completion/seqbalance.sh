# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Bash completion for seqbalance(8).

_seqbalance_devices() {
	local path

	for path in /sys/class/infiniband/*; do
		[[ ! -e $path ]] || echo "${path##*/}"
	done
}

# Prints what may follow the words so far, options aside.
_seqbalance_choices() {
	local filter='link lqpn pid dst'
	local settings='mode port_range cnp_dscp cnp_interval_us seed'

	settings+=' congestion_control rate_cap_mbit eagerness class app_policy'
	settings+=' process_cap_mbit'
	case " $*" in
	' ' | ' help')
		echo status check qp path dev set rule apply run split-test key stats monitor \
			top metrics help
		;;
	*' link' | ' dev show' | ' dev set') _seqbalance_devices ;;
	*' mode') echo off observe balance ;;
	*' congestion_control' | *' app_policy') echo off on ;;
	*' eagerness') echo never low normal high ;;
	*' class') echo auto latency bulk ;;
	*' rate_cap_mbit' | *' process_cap_mbit') ;;
	*' lqpn' | *' pid' | *' dst' | *' sport' | *' count' | *' interval') ;;
	*' port_range' | *' cnp_dscp' | *' cnp_interval_us' | *' seed') ;;
	' qp') echo show move pin unpin set save restore history help ;;
	' path') echo show map trace help ;;
	' dev') echo show set help ;;
	' rule') echo show help ;;
	' key') echo show new help ;;
	' qp show'* | ' qp history'*) echo "$filter" ;;
	' qp move'* | ' qp pin'*) echo link lqpn sport ;;
	' qp set') echo link pid ;;
	' qp set link '*' lqpn '* | ' qp set pid '*) echo "$settings" ;;
	' qp unpin'* | ' qp set'*) echo link lqpn ;;
	' path show'* | ' path map'*) echo link dst ;;
	' path trace'*) echo dst sport ;;
	' set'* | ' dev set'*) echo "$settings" ;;
	' stats') echo link help ;;
	' monitor'*) echo "$filter" count ;;
	' top'*) echo link pid dst count interval ;;
	' metrics') echo --output help ;;
	' status' | ' check') echo help ;;
	esac
}

# Sets choices for a flag of run or its value, or completes the command.
_seqbalance_run() {
	local i=2 flag

	while ((i < COMP_CWORD)); do
		flag=${COMP_WORDS[i]}
		[[ $flag == -* ]] || break
		((i += 1))
		[[ $flag != -- ]] || break
		[[ $flag != --report && $flag != --relaxed-ordering ]] || continue
		# Bash makes three words of --flag=value.
		[[ ${COMP_WORDS[i]-} != = ]] || ((i += 1))
		if ((i++ >= COMP_CWORD)); then
			[[ $flag != --key-file ]] || compopt -o default 2>/dev/null
			[[ $current != = ]] || current=
			choices=$(_seqbalance_choices set "${flag#--}")
			[[ $flag =~ ^--(mode|eagerness|class)$ ]] || choices=
			return
		fi
	done

	if ((i == COMP_CWORD)) && [[ $current == -* && ${flag-} != -- ]]; then
		choices='--mode --pin --port-range --eagerness --rate-cap-mbit --dscp'
		choices+=' --class --split --split-min-bytes --relaxed-ordering'
		choices+=' --process-cap-mbit --key-file --report'
	elif declare -F _command_offset >/dev/null; then
		_command_offset "$i"
	else
		compopt -o bashdefault -o default 2>/dev/null
	fi
}

_seqbalance() {
	local current=${COMP_WORDS[COMP_CWORD]} word words=() choices=

	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == -* && $word != --output ]] || words+=("$word")
	done

	COMPREPLY=()
	if [[ ${COMP_WORDS[1]} == run ]] && ((COMP_CWORD > 1)); then
		_seqbalance_run
	elif [[ $current == -* ]]; then
		choices='--json --pretty --details --stats --version --help'
		[[ ${words[0]-} != apply ]] || choices+=' --dry-run'
		[[ ${words[0]-} != metrics ]] || choices+=' --output'
	elif [[ ${words[*]} == apply || ${words[*]} == key\ * ||  ${words[*]} == *--output ]]; then
		compopt -o default 2>/dev/null
		return
	else
		choices=$(_seqbalance_choices "${words[@]}")
	fi

	# "compgen -W" would expand a device's name as shell code.
	read -rd '' -a words <<<"$choices"
	for word in "${words[@]}"; do
		[[ $word != "$current"* ]] || COMPREPLY+=("$(printf %q "$word")")
	done
}

complete -F _seqbalance seqbalance
