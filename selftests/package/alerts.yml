# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# For "promtool test rules": every alert fires on a sick device, none on a well one.

rule_files:
  - ../../etc/prometheus/seqbalance.rules.yml

tests:
  - interval: 1m
    input_series:
      - {series: 'seqbalance_up{instance="well"}', values: 1+0x40}
      - {series: 'seqbalance_up{instance="sick"}', values: 0+0x40}
      - {series: 'seqbalance_moves_total{device="well",reason="cnp"}', values: 0+1x40}
      - {series: 'seqbalance_paths{device="well",state="dead"}', values: 0+0x40}
      - {series: 'seqbalance_peers{device="well",feedback="silent"}', values: 0+0x40}
      - {series: 'seqbalance_moves_forced_total{device="well"}', values: 0+0x40}
      - {series: 'seqbalance_moves_aborted_total{device="well"}', values: 0+0x40}
      - {series: 'seqbalance_holds_expired_total{device="well"}', values: 0+0x40}
      - {series: 'seqbalance_bypassed_packets_total{device="well"}', values: 0+0x40}
      - {series: 'seqbalance_rxe_out_of_seq_request_total{device="well"}', values: 0+0x40}
      - {series: 'seqbalance_rxe_duplicate_request_total{device="well"}', values: 0+0x40}
      - {series: 'seqbalance_rxe_completer_retry_err_total{device="well"}', values: 0+0x40}
      - {series: 'seqbalance_moves_total{device="sick",reason="cnp"}', values: 0+1x40}
      - {series: 'seqbalance_paths{device="sick",state="dead"}', values: 1+0x40}
      - {series: 'seqbalance_peers{device="sick",feedback="silent"}', values: 1+0x40}
      - {series: 'seqbalance_moves_forced_total{device="sick"}', values: 0+5x40}
      - {series: 'seqbalance_moves_aborted_total{device="sick"}', values: 0+5x40}
      - {series: 'seqbalance_holds_expired_total{device="sick"}', values: 0+5x40}
      - {series: 'seqbalance_bypassed_packets_total{device="sick"}', values: 0+5x40}
      - {series: 'seqbalance_rxe_out_of_seq_request_total{device="sick"}', values: 0+5x40}
      - {series: 'seqbalance_rxe_duplicate_request_total{device="sick"}', values: 0+5x40}
      - {series: 'seqbalance_rxe_completer_retry_err_total{device="sick"}', values: 0+5x40}
    promql_expr_test:
      - expr: count by (device, instance) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{instance="sick"}', value: 1}
          - {labels: '{device="sick"}', value: 7}
