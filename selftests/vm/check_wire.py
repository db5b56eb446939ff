#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Judge RoCEv2 captures with a decoder that shares no code with the module.

Usage: check_wire.py CHECK:CAPTURE...

CAPTURE.pcap holds the packets, and CAPTURE.json what to expect of them:
"tclass", "cnp_dscp", "cnp_interval_us", and the "report" that flows printed.
Prints "CHECK:CAPTURE ok", or the first fault in place of "ok", for each
argument. One run takes many, because scapy is slow to start under emulation.
"""

import json
import socket
import struct
import sys
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP
from scapy.utils import RawPcapReader, checksum

ETHERNET_BYTES = 14
UDP_BYTES = 8
BTH_BYTES = 12
ICRC_BYTES = 4
CNP_PADDING = bytes(16)

RC_OPCODES = range(0x00, 0x20)
TRANSPORT_OPCODES = range(0x00, 0x80)
PRIVATE_OPCODES = range(0xC0, 0x100)
CNP_OPCODE = 0x81
ECN_MASK = 3

# A capture stamps a packet a little after the module read its own clock.
PACING_SLACK_US = 20

# The address that a packet is sent to, and the QP number there.
Destination = tuple[str, int]


class WireError(Exception):
    """The capture is not as it should be."""


@dataclass(frozen=True)
class Packet:
    """A captured packet, from its IP header on."""

    number: int
    time_us: int
    data: bytes

    @property
    def is_ipv4(self) -> bool:
        return self.data[0] >> 4 == 4

    @property
    def ip_header(self) -> bytes:
        return self.data[: (self.data[0] & 0xF) * 4 if self.is_ipv4 else 40]

    @property
    def udp(self) -> bytes:
        return self.data[len(self.ip_header) :]

    @property
    def tclass(self) -> int:
        if self.is_ipv4:
            return self.data[1]
        return int.from_bytes(self.data[:2], "big") >> 4 & 0xFF

    @property
    def port(self) -> int:
        return int.from_bytes(self.udp[:2], "big")

    @property
    def opcode(self) -> int:
        return self.udp[UDP_BYTES]

    @property
    def destination(self) -> Destination:
        qpn = int.from_bytes(self.udp[UDP_BYTES + 5 : UDP_BYTES + 8], "big")
        if self.is_ipv4:
            return socket.inet_ntop(socket.AF_INET, self.data[16:20]), qpn
        return socket.inet_ntop(socket.AF_INET6, self.data[24:40]), qpn

    def expect(self, field: str, expected: object, got: object) -> None:
        if got != expected:
            raise WireError(f"packet {self.number}: {field} is {got}, not {expected}")


@dataclass(frozen=True)
class Capture:
    """The packets of one transfer, and how it was set up."""

    packets: list[Packet]
    tclass: int
    cnp_dscp: int
    cnp_interval_us: int
    senders: set[Destination]
    original_ports: dict[Destination, int]

    def select(self, name: str, opcodes: Iterable[int]) -> list[Packet]:
        """Return the packets with these opcodes. No check passes on none."""
        wanted = set(opcodes)
        found = [packet for packet in self.packets if packet.opcode in wanted]
        if not found:
            raise WireError(f"no {name} captured")
        return found


@cache
def load_capture(name: str) -> Capture:
    with closing(RawPcapReader(f"{name}.pcap")) as reader:
        packets = [
            Packet(number, stamp.sec * 10**6 + stamp.usec, frame[ETHERNET_BYTES:])
            for number, (frame, stamp) in enumerate(reader, start=1)
        ]
    if not packets:
        raise WireError("nothing captured")

    setup = json.loads(Path(f"{name}.json").read_text(encoding="utf-8"))
    qps = setup["report"]["qps"]
    senders = {(qp["src"], qp["qpn"]): qp["port"] for qp in qps}
    receivers = {(qp["dst"], qp["remote_qpn"]): qp["port"] for qp in qps}
    return Capture(
        packets=packets,
        tclass=setup["tclass"],
        cnp_dscp=setup["cnp_dscp"],
        cnp_interval_us=setup["cnp_interval_us"],
        senders=set(senders),
        original_ports=senders | receivers,
    )


def ipv4_icrc(packet: Packet) -> bytes:
    return bytes(IP(packet.data)[BTH].compute_icrc(b""))


def ipv6_icrc(packet: Packet) -> bytes:
    """Scapy has no IPv6 ICRC. Fields that may change in flight count as ones."""
    masked = bytearray(packet.data[:-ICRC_BYTES])
    udp = len(packet.ip_header)
    masked[0] |= 0x0F
    masked[1:4] = b"\xff\xff\xff"  # traffic class and flow label
    masked[7] = 0xFF  # hop limit
    masked[udp + 6 : udp + 8] = b"\xff\xff"  # UDP checksum
    masked[udp + UDP_BYTES + 4] = 0xFF  # FECN, BECN and reserved bits
    absent_lrh = b"\xff" * 8
    return struct.pack("<I", zlib.crc32(absent_lrh + masked))


def check_icrc(capture: Capture) -> None:
    for packet in capture.packets:
        icrc = ipv4_icrc(packet) if packet.is_ipv4 else ipv6_icrc(packet)
        packet.expect("ICRC", icrc.hex(), packet.data[-ICRC_BYTES:].hex())


def check_ipv4_checksum(capture: Capture) -> None:
    for packet in capture.packets:
        packet.expect("IPv4 checksum residue", 0, checksum(packet.ip_header))


def check_rewritten(capture: Capture) -> None:
    if all(
        packet.port == capture.original_ports[packet.destination]
        for packet in capture.select("RC packets", RC_OPCODES)
    ):
        raise WireError("no source port was rewritten")


def check_ect(capture: Capture) -> None:
    for packet in capture.select("RC packets", RC_OPCODES):
        packet.expect("DSCP", capture.tclass >> 2, packet.tclass >> 2)
        if packet.tclass & ECN_MASK not in (0b10, 0b11):
            raise WireError(f"packet {packet.number}: neither ECT(0) nor CE")


def check_unmarked(capture: Capture) -> None:
    for packet in capture.select("RC packets", RC_OPCODES):
        packet.expect("ECN", 0b10, packet.tclass & ECN_MASK)


def check_cnp_format(capture: Capture) -> None:
    for packet in capture.select("CNPs", [CNP_OPCODE]):
        bth = BTH(packet.udp[UDP_BYTES:])
        padding = packet.udp[UDP_BYTES + BTH_BYTES : -ICRC_BYTES]
        packet.expect("UDP length", 40, int.from_bytes(packet.udp[4:6], "big"))
        packet.expect("BECN", 1, bth.becn)
        packet.expect("PSN", 0, bth.psn)
        packet.expect("P_Key", 0xFFFF, bth.pkey)
        for field in ("solicited", "padcount", "version", "fecn", "ackreq"):
            packet.expect(field, 0, getattr(bth, field))
        packet.expect("padding", CNP_PADDING.hex(), padding.hex())
        packet.expect("DSCP", capture.cnp_dscp, packet.tclass >> 2)
        if packet.destination not in capture.senders:
            raise WireError(f"packet {packet.number}: {packet.destination} is no sender")


def check_cnp_pacing(capture: Capture) -> None:
    cnps = capture.select("CNPs", [CNP_OPCODE])
    previous_us: dict[Destination, int] = {}
    for packet in cnps:
        if packet.destination in previous_us:
            gap_us = packet.time_us - previous_us[packet.destination]
            if gap_us < capture.cnp_interval_us - PACING_SLACK_US:
                raise WireError(f"packet {packet.number}: CNP after only {gap_us} us")
        previous_us[packet.destination] = packet.time_us
    if len(previous_us) == len(cnps):
        raise WireError("no QP got two CNPs")


def check_probes(capture: Capture) -> None:
    for packet in capture.select("probes", PRIVATE_OPCODES):
        packet.expect("QPN", 0, packet.destination[1])


def check_untouched(capture: Capture) -> None:
    """Allow only what rxe sends, and the CE marks that a switch may add."""
    allowed_tclasses = {capture.tclass}
    if capture.tclass & ECN_MASK:
        allowed_tclasses.add(capture.tclass | ECN_MASK)

    # Other programs do not report their ports, which must at least not change.
    ports = dict(capture.original_ports)
    for packet in capture.packets:
        if packet.opcode not in TRANSPORT_OPCODES:
            raise WireError(f"packet {packet.number}: opcode {packet.opcode:#x}")
        if packet.tclass not in allowed_tclasses:
            packet.expect("traffic class", capture.tclass, packet.tclass)
        original_port = ports.setdefault(packet.destination, packet.port)
        packet.expect("source port", original_port, packet.port)


CHECKS: dict[str, Callable[[Capture], None]] = {
    "icrc": check_icrc,
    "ipv4_checksum": check_ipv4_checksum,
    "rewritten": check_rewritten,
    "ect": check_ect,
    "unmarked": check_unmarked,
    "cnp_format": check_cnp_format,
    "cnp_pacing": check_cnp_pacing,
    "probes": check_probes,
    "untouched": check_untouched,
}


def judge(job: str) -> str:
    check, _, name = job.partition(":")
    try:
        CHECKS[check](load_capture(name))
    except (WireError, OSError) as error:
        return str(error)
    return "ok"


def main(jobs: list[str]) -> int:
    if not jobs or any(job.partition(":")[0] not in CHECKS for job in jobs):
        print(__doc__, "Checks: " + ", ".join(CHECKS), sep="\n", file=sys.stderr)
        return 2

    verdicts = {job: judge(job) for job in jobs}
    for job, verdict in verdicts.items():
        print(job, verdict)
    return int(any(verdict != "ok" for verdict in verdicts.values()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
