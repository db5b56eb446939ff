# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Alerts on the output of "seqbalance metrics". Add this file to rule_files in
# prometheus.yml.

groups:
  - name: seqbalance
    rules:
      - alert: SeqBalanceDown
        expr: seqbalance_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The module is not loaded on {{ $labels.instance }}"
          description: >-
            RDMA runs, but is not balanced. Run "seqbalance check". A mistake in
            /etc/seqbalance.conf keeps the module from loading.

      - alert: SeqBalanceDeadPaths
        expr: seqbalance_paths{state=~"dead|slow|lossy"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} {{ $labels.state }} paths from {{ $labels.device }} on {{ $labels.instance }}"
          description: >-
            "seqbalance path map" names the link. Run it again after a repair, to
            clear a slow or a lossy path.

      # Not "none": on a quiet fabric, healthy peers are never probed.
      - alert: SeqBalanceNoFeedback
        expr: seqbalance_peers{feedback="silent"} > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ $value }} peers of {{ $labels.device }} on {{ $labels.instance }} give no feedback ({{ $labels.feedback }})"
          description: >-
            They may not run the module, or their feedback may be dropped on the
            way. "seqbalance path show" lists the peers.

      - alert: SeqBalanceForcedMoves
        expr: increase(seqbalance_moves_forced_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "QPs of {{ $labels.device }} on {{ $labels.instance }} moved without draining"
          description: >-
            A path probably stopped delivering. See "seqbalance qp history".

      - alert: SeqBalanceMovesAborted
        expr: >-
          increase(seqbalance_moves_aborted_total[15m]) > 10
          and increase(seqbalance_moves_aborted_total[15m])
          > sum without (reason) (increase(seqbalance_moves_total[15m]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Most moves of {{ $labels.device }} on {{ $labels.instance }} are abandoned"
          description: >-
            QPs stay on congested paths. "seqbalance qp show" says why.

      - alert: SeqBalanceHoldsExpiring
        expr: increase(seqbalance_holds_expired_total[15m]) > 10
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Drains of {{ $labels.device }} on {{ $labels.instance }} keep timing out"
          description: >-
            Each one stalls a QP. Look for loss or long queues with
            "seqbalance path show".

      - alert: SeqBalanceBypassing
        expr: rate(seqbalance_bypassed_packets_total[5m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Packets of {{ $labels.device }} on {{ $labels.instance }} pass unbalanced"
          description: >-
            See "seqbalance stats" and "seqbalance qp show".

      - alert: SeqBalanceDisorderWhileMoving
        expr: >-
          (rate(seqbalance_rxe_out_of_seq_request_total[5m])
          + rate(seqbalance_rxe_duplicate_request_total[5m])
          + rate(seqbalance_rxe_completer_retry_err_total[5m])) > 0
          and sum without (reason) (rate(seqbalance_moves_total[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "rxe sees disorder on {{ $labels.device }} of {{ $labels.instance }} while QPs move"
          description: >-
            Packet loss also causes this. If it ends when both hosts are in
            observe mode, the moves are the cause.
