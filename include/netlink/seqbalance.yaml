# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
#
# "make netlink" generates the UAPI header and the module's policies from this.
# Numbers are positions in these lists, so only ever append.

name: seqbalance
protocol: genetlink

doc: |
  Congestion-aware load balancing for soft-RoCE. Reading needs no privilege,
  and changing needs CAP_NET_ADMIN, except that users may move their own QPs
  and give them a policy. Every refusal of a request below has an extended-ACK
  message.

  A network namespace sees the devices that it can use, the peers that it
  routes to, and the QPs and events of its own packets or its own processes.
  Settings and processes are the initial namespace's to change.

definitions:
  - type: const
    name: max-devices
    value: 256
  - type: const
    name: max-rules
    value: 1024
  - type: enum
    name: mode
    entries:
      - name: "off"
        doc: Leave packets alone.
      - name: observe
        doc: Leave packets alone, and count what would have been done.
      - name: balance
        doc: Move QPs off congested paths.
  - type: enum
    name: eagerness
    doc: How readily a stream leaves a congested path.
    entries:
      - name: normal
        doc: After a few congested round trips.
      - name: never
        doc: Only a dead path makes it move.
      - name: low
        doc: After 64 to 128, and never for the sake of one message.
      - name: high
        doc: After one.
  - type: enum
    name: class
    entries:
      - name: auto
        doc: It also leaves a long path, unless it gets the link's rate there.
      - name: latency
        doc: It takes the quickest path, and is slowed last.
      - name: bulk
        doc: It moves only to get out of a queue, however long its path.
  - type: enum
    name: source
    doc: Where a QP's setting has come from.
    entries:
      - name: global
      - name: device
      - name: rule
      - name: admin
        doc: From qp-set or qp-pin.
      - name: application
        doc: From app-set.
      - name: limit
        doc: The application asked for more than the administrator allows.
  - type: enum
    name: reason
    doc: Why a stream moved.
    entries:
      - name: none
        doc: It has not moved.
      - name: cnp
        doc: The peer reported ECN marks.
      - name: delay
        doc: Round trips showed a queue in the fabric.
      - name: manual
        doc: It was moved or pinned by hand.
      - name: restore
        doc: Balancing was switched off, so it went back to rxe's port.
      - name: dead-path
        doc: Its path lost every packet.
      - name: mtu
        doc: >-
          The path that it left, or that an aborted move led to, has too small
          an MTU.
  - type: enum
    name: status
    doc: What a QP is doing, or why it is not moving.
    entries:
      - name: clear
        doc: It has seen no congestion lately.
      - name: "off"
        doc: Its mode is off.
      - name: observing
        doc: Its mode is observe.
      - name: pinned
        doc: It is pinned to its port.
      - name: unpaired
        doc: Nothing has come back from the peer yet.
      - name: responder
        doc: It has sent nothing but ACKs.
      - name: surveying
        doc: It is congested, and looking for a better port.
      - name: draining
        doc: It is waiting for the old path to empty.
      - name: settling
        doc: It is congested, and waits before it looks for another port.
      - name: no-better-path
        doc: No other port is clearly less congested.
      - name: own-queue
        doc: The queue on its path is its own, and would move with it.
      - name: delay-elsewhere
        doc: Unused.
      - name: no-feedback
        doc: The peer echoes no probes, so it can only move blindly.
      - name: recovering
        doc: A loss or an RNR NAK keeps it from proving a drain.
      - name: staying
        doc: Its eagerness is never.
  - type: enum
    name: feedback
    doc: The best that a peer has ever sent back.
    entries:
      - name: none
        doc: Nothing, so it is not known to run SeqBalance.
      - name: silent
        doc: Nothing, although it was probed.
      - name: cnp
        doc: CNPs, but no echo.
      - name: echo
        doc: Echoes, so it runs SeqBalance.
  - type: enum
    name: path-state
    entries:
      - name: unknown
        doc: No probe of this port has been answered in the last second.
      - name: clear
        doc: The last probe met no queue.
      - name: congested
        doc: The last probe met a queue or a mark.
      - name: dead
        doc: The port lost every packet while others worked, and has not passed one since.
      - name: slow
        doc: path-set has said so.
      - name: lossy
        doc: Likewise.
  - type: enum
    name: event-type
    entries:
      - name: moved-idle
        doc: A stream with nothing in flight changed its port.
      - name: moved-drained
        doc: A busy stream changed its port after a drain.
      - name: moved-forced
        doc: A stream changed its port with no proof of drain.
      - name: move-aborted
        doc: A drain ended without its proof, and the stream stayed.
  - type: enum
    name: limit
    doc: What a QP's requests have mostly waited for in the last few seconds.
    entries:
      - name: application
        doc: It has had little or nothing to send.
      - name: cap
        doc: Its own cap, or its process's.
      - name: loss
        doc: Packets were lost, and sent again.
      - name: path
        doc: A queue in the fabric.
      - name: window
        doc: The path has room, but no more may be under way.
      - name: host-link
        doc: This host's own transmit queue.
      - name: host-cpu
        doc: This host's CPU.
      - name: peer
        doc: The peer has posted no receive.

attribute-sets:
  - name: settings
    doc: |
      In an override or a request, a missing setting is left as it is.
      include/seqbalance/settings.h has their ranges.
    attributes:
      - { name: mode, type: u32, enum: mode }
      - name: port-min
        type: u32
        doc: Lowest source port to move to. Goes with port-max.
      - { name: port-max, type: u32 }
      - { name: cnp-dscp, type: u32 }
      - { name: cnp-interval-us, type: u32 }
      - name: seed
        type: u32
        doc: For the choice of ports towards peers met from now on; 0 is random.
      - { name: congestion-control, type: u32, doc: "1 is on, 0 off." }
      - name: rate-cap-mbit
        type: u32
        doc: For each QP's requests and the READ data that they ask for; 0 is none.
      - { name: eagerness, type: u32, enum: eagerness }
      - { name: class, type: u32, enum: class }
      - name: app-policy
        type: u32
        doc: 1 lets applications give their QPs a policy, and 0 ignores those.
      - name: process-cap-mbit
        type: u32
        doc: As rate-cap-mbit, for all of a process's QPs together.
  - name: override
    doc: Settings for one device, or for the QPs that match a rule.
    attributes:
      - name: dev-name
        type: string
        checks: { max-len: 63 }
        doc: |
          One RDMA device or its network interface, without a port. It need not
          exist yet. Optional in a rule.
      - { name: dst, type: binary, doc: In a rule; 4 or 16 bytes. }
      - { name: dst-len, type: u32, doc: Prefix length. Goes with dst. }
      - { name: dscp, type: u32, doc: In a rule. }
      - { name: settings, type: nest, nested-attributes: settings }
  - name: config
    doc: |
      A QP takes the global settings, then its device's, then those of the
      first rule that it matches.
    attributes:
      - { name: version, type: string, doc: Of the module. }
      - name: replace
        type: flag
        doc: |
          First drop all devices and rules, and put the global settings back
          to those that the module was loaded with.
      - { name: settings, type: nest, nested-attributes: settings }
      - name: device
        type: nest
        nested-attributes: override
        multi-attr: true
        doc: Merged into any settings that the device already has.
      - name: rule
        type: nest
        nested-attributes: override
        multi-attr: true
        doc: Appended to the rules.
  - name: counter
    attributes:
      - { name: pad, type: pad }
      - { name: name, type: string }
      - { name: value, type: u64 }
  - name: stats
    attributes:
      - name: counter
        type: nest
        nested-attributes: counter
        multi-attr: true
        doc: Totals since loading, devices that are gone included.
  - name: dev
    attributes:
      - { name: index, type: u32, doc: As in the RDMA netlink family. }
      - { name: name, type: string }
      - name: settings
        type: nest
        nested-attributes: settings
        doc: In force, before rules.
      - { name: qps, type: u32 }
      - { name: peers, type: u32 }
      - name: counter
        type: nest
        nested-attributes: counter
        multi-attr: true
      - { name: policies, type: u32, doc: That applications have set. }
  - name: path
    attributes:
      - { name: sport, type: u32 }
      - { name: state, type: u32, enum: path-state }
      - name: queue-us
        type: u32
        doc: Delay above this port's own minimum. Missing if never answered.
      - name: distance-us
        type: u32
        doc: That minimum above the lowest of any port. Missing likewise.
      - { name: age-ms, type: u32, doc: Of the last probe. Missing likewise. }
      - { name: marks, type: u32, doc: Marked probes and CNPs. }
  - name: peer
    attributes:
      - { name: dev-name, type: string }
      - { name: src, type: binary, doc: 4 or 16 bytes. }
      - { name: dst, type: binary, doc: 4 or 16 bytes. }
      - { name: ifindex, type: u32 }
      - { name: qps, type: u32 }
      - { name: feedback, type: u32, enum: feedback }
      - { name: feedback-age-ms, type: u32 }
      - name: path
        type: nest
        nested-attributes: path
        multi-attr: true
        doc: The ports last heard of. One that a QP uses also comes with that QP.
  - name: qp
    attributes:
      - { name: pad, type: pad }
      - { name: dev-name, type: string, checks: { max-len: 63 } }
      - { name: lqpn, type: u32, doc: Missing until the peer has answered. }
      - { name: rqpn, type: u32 }
      - { name: src, type: binary, doc: 4 or 16 bytes. }
      - { name: dst, type: binary, doc: 4 or 16 bytes. }
      - name: pid
        type: u32
        doc: |
          Missing for the kernel's QPs, and outside the reader's namespace. Once
          the process has exited, only those who get comm get this.
      - name: comm
        type: string
        doc: |
          Any bytes that its owner chose. Only for the same user, or with
          CAP_SYS_PTRACE; others can ask /proc. A kernel QP's is for anyone.
      - name: sport
        type: u32
        doc: Source port of its requests, or responses if it sends only those.
      - { name: home-sport, type: u32, doc: The port that rxe chose. }
      - { name: dscp, type: u32 }
      - { name: status, type: u32, enum: status }
      - { name: reason, type: u32, enum: reason, doc: Of the last move. }
      - { name: moved-ms-ago, type: u32 }
      - { name: moves, type: u32 }
      - { name: cnps, type: u32, doc: Received. }
      - { name: tx-packets, type: u64 }
      - { name: tx-bytes, type: u64 }
      - { name: rtt-us, type: u32, doc: Missing until measured. }
      - { name: min-rtt-us, type: u32, doc: Missing until measured. }
      - { name: window, type: u32, doc: In packets. Missing if unlimited. }
      - { name: held, type: u32, doc: Packets waiting in the module. }
      - { name: settings, type: nest, nested-attributes: settings }
      - { name: rule, type: u32, doc: "The rule that it matches, from 1." }
      - { name: path, type: nest, nested-attributes: path }
      - name: pending-sport
        type: u32
        doc: Where it has been told to go, while it has not got there.
      - { name: pinned, type: flag }
      - { name: event-type, type: u32, enum: event-type }
      - { name: event-id, type: u64, doc: "Counts up from 1, across namespaces." }
      - { name: event-time-ns, type: u64, doc: CLOCK_REALTIME. }
      - { name: old-sport, type: u32 }
      - name: response-sport
        type: u32
        doc: Source port of its ACKs and READ data.
      - name: responses
        type: flag
        doc: The event is about its responses, and not its requests.
      - name: rate-kbit
        type: u32
        doc: |
          What it has sent or asked for by READ, in kbit/s, over the last
          quarter of a second or more.
      - name: sources
        type: nest
        nested-attributes: settings
        doc: In place of each setting's value, its enum source.
      - { name: pinned-by, type: u32, enum: source }
      - name: lane-of
        type: u32
        doc: The local QP whose large WRITEs it carries, as its owner says.
      - name: limited-by
        type: u32
        enum: limit
        doc: Missing until it has sent a request.
      - name: retransmissions
        type: u32
        doc: Times that it went back to send packets again.
      - { name: port, type: u32, doc: "In app-relay, the local UDP port." }
      - { name: peer-port, type: u32 }
      - { name: datagram, type: binary, doc: 512 bytes at most. }
  - name: probe
    attributes:
      - { name: pad, type: pad }
      - { name: dev-name, type: string, checks: { max-len: 63 } }
      - { name: src, type: binary, doc: 4 or 16 bytes. }
      - { name: dst, type: binary, doc: 4 or 16 bytes. }
      - { name: sport, type: u32 }
      - { name: echo-sport, type: u32, doc: That the peer is to answer from. }
      - { name: dscp, type: u32 }
      - { name: count, type: u32, checks: { max: 64 } }
      - name: padded
        type: flag
        doc: As long as the longest packet of any QP to this peer, and 1 kB at least.
      - { name: bytes, type: u32, doc: The UDP length of a padded probe. }
      - { name: sent-ns, type: u64, doc: CLOCK_MONOTONIC. }
      - { name: arrived-ns, type: u32, doc: "By the peer's clock, which wraps." }
      - { name: marked, type: flag }
      - { name: state, type: u32, enum: path-state }

operations:
  list:
    - name: config-get
      doc: |
        The version and the global settings. A dump gives those, then each
        device and each rule, one to a message. It has NLM_F_DUMP_INTR if they
        changed meanwhile.
      attribute-set: config
      do:
        reply:
          attributes: [version, settings]
      dump:
        reply:
          attributes: [version, settings, device, rule]
    - name: config-set
      doc: Change settings. All of the request takes effect, or none.
      attribute-set: config
      flags: [admin-perm]
      do:
        request:
          attributes: [replace, settings, device, rule]
    - name: stats-get
      doc: The module's counters.
      attribute-set: stats
      do:
        reply:
          attributes: [counter]
    - name: dev-get
      doc: The rxe devices. NLM_F_DUMP_INTR says that settings changed meanwhile.
      attribute-set: dev
      dump:
        reply:
          attributes: [index, name, settings, qps, peers, counter, policies]
    - name: peer-get
      doc: The address pairs, and what is known of their paths.
      attribute-set: peer
      dump:
        reply:
          attributes:
            [dev-name, src, dst, ifindex, qps, feedback, feedback-age-ms, path]
    - name: qp-get
      doc: The RC QPs that have sent a packet.
      attribute-set: qp
      do:
        request:
          attributes: [dev-name, lqpn]
        reply: &qp
          attributes:
            [dev-name, lqpn, rqpn, src, dst, pid, comm, sport, home-sport,
             dscp, status, reason, moved-ms-ago, moves, cnps, tx-packets,
             tx-bytes, rtt-us, min-rtt-us, window, held, settings, rule, path,
             pending-sport, pinned, response-sport, rate-kbit, sources,
             pinned-by, lane-of, limited-by, retransmissions]
      dump:
        reply: *qp
    - name: qp-move
      doc: |
        Move a QP to sport, or else to a random port, as soon as that is safe.
        The request does not wait for it. The QP's responses move too if they
        include READ data, or if it has sent no requests. The QP's owner needs
        no privilege for a port in its range.
      attribute-set: qp
      do: &move
        request:
          attributes: [dev-name, lqpn, sport]
    - name: qp-pin
      doc: |
        Move a QP to sport, if that is given, and keep it there. With sport, the
        QP need not have sent a packet yet.
      attribute-set: qp
      flags: [admin-perm]
      do: *move
    - name: qp-unpin
      doc: Let a QP move again.
      attribute-set: qp
      flags: [admin-perm]
      do:
        request:
          attributes: [dev-name, lqpn]
    - name: event-get
      doc: |
        One of the last 4096 events. A dump gives the last 1024 faults before
        those, and then all of those, oldest first. They outlive their QPs.
      attribute-set: qp
      do:
        request:
          attributes: [event-id]
        reply: &event
          attributes:
            [event-type, event-id, event-time-ns, dev-name, lqpn, rqpn, src,
             dst, pid, comm, old-sport, sport, reason, responses]
      dump:
        reply: *event
    - name: event-ntf
      doc: |
        An event, as it happens. All listeners get the same message, so it
        names no process; event-get does.
      notify: event-get
      mcgrp: events
    - name: qp-set
      doc: |
        Give a QP settings that override all others, and its lanes its cap. With
        pid alone, give them to all of that process's QPs, now and to come. Without
        settings, take back those that were given.
      attribute-set: qp
      flags: [admin-perm]
      do:
        request:
          attributes: [dev-name, lqpn, pid, settings]
    - name: app-set
      doc: |
        Give an RC QP a policy, in place of any that it had: a sport to be
        pinned to, and of the settings mode, ports, caps, eagerness and
        class. The sender must be the user who owns the QP, or have
        CAP_NET_ADMIN. Send it before connecting the QP to dst and rqpn, and it
        holds from the first packet. It ends with the QP. The reply is what the
        administrator's settings for this dscp make of it.
      attribute-set: qp
      do:
        request:
          attributes: [dev-name, lqpn, dst, rqpn, dscp, sport, settings, lane-of]
        reply:
          attributes: [sport, settings, sources, rule]
    - name: admin-get
      doc: What qp-set and qp-pin have given to QPs and processes.
      attribute-set: qp
      flags: [admin-perm]
      dump:
        reply:
          attributes: [dev-name, lqpn, pid, sport, settings]
    - name: path-probe
      doc: |
        Send probes back to back to a known peer. Each echo comes to the
        sender's socket as a message of this command.
      attribute-set: probe
      flags: [admin-perm]
      do:
        request:
          attributes: [dev-name, src, dst, sport, echo-sport, dscp, count, padded]
        reply:
          attributes: [sport, echo-sport, bytes, sent-ns, arrived-ns, marked]
    - name: path-set
      doc: |
        Record that a peer's port is dead, slow or lossy. Without a port, forget
        the slow and the lossy ones. The module itself sees when a dead one works.
      attribute-set: probe
      flags: [admin-perm]
      do:
        request:
          attributes: [dev-name, src, dst, sport, dscp, state]
    - name: app-relay
      doc: |
        For a process whose namespace cannot reach its QP's peer, although the
        QP can. Send datagram from the QP's own address to the peer's, or without
        it take one that has come from there. Both ports are from 27910 to
        28165. The sender must own the QP, which must be connected.
      attribute-set: qp
      do:
        request:
          attributes: [dev-name, lqpn, port, peer-port, datagram]
        reply:
          attributes: [datagram]

mcast-groups:
  list:
    - name: events
