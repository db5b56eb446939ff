// SPDX-License-Identifier: GPL-2.0
/* The constant-time patch against zlib's CRC over the whole packet. */
#include <zlib.h>

#include "model_random.h"
#include "unit.h"
#include "wire/icrc.h"

#define HEADER_LEN 48 /* the masked route and IPv6 headers */
#define ACK_REQ_BYTE 16

TEST(patch_equals_recomputing_at_every_length)
{
	static u8 packet[HEADER_LEN + SB_ICRC_MAX_UDP_LEN];
	u8 *udp = packet + HEADER_LEN;
	u64 seed = 1;
	u32 len, i;

	for (i = 0; i < sizeof(packet); i++)
		packet[i] = random_below(&seed, 256);

	for (len = SB_ICRC_MIN_UDP_LEN; len <= SB_ICRC_MAX_UDP_LEN; len += 4) {
		for (i = 0; i < 16; i++) {
			u32 before = crc32(0, packet, HEADER_LEN + len - 4);
			u16 port_xor = i ? random_below(&seed, 65536) : 0;
			bool flip = random_below(&seed, 2);

			udp[0] ^= port_xor >> 8;
			udp[1] ^= port_xor & 0xff;
			udp[ACK_REQ_BYTE] ^= flip ? 0x80 : 0;
			assert_int_equal(before ^ sb_icrc_delta(len, port_xor,
								flip),
					 crc32(0, packet,
					       HEADER_LEN + len - 4));
		}
	}
}

TEST(lengths_outside_the_table_are_refused)
{
	assert_false(sb_icrc_patchable(20));
	assert_true(sb_icrc_patchable(24));
	assert_false(sb_icrc_patchable(26));
	/* WRITE with immediate data, in one packet of the largest MTU. */
	assert_true(sb_icrc_patchable(8 + 12 + 16 + 4 + 4096 + 4));
	assert_false(sb_icrc_patchable(SB_ICRC_MAX_UDP_LEN + 4));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(patch_equals_recomputing_at_every_length),
		cmocka_unit_test(lengths_outside_the_table_are_refused),
	};

	sb_icrc_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
