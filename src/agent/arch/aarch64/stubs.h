/* What the code that writes stubs shares with the code that unwinds from them. */
#ifndef SONDE_AGENT_ARCH_AARCH64_STUBS_H
#define SONDE_AGENT_ARCH_AARCH64_STUBS_H

#include "agent/arch/arch.h"

#define A64_BR_X16 0xd61f0200U

enum {
    WORD_BYTES = 4,
    GATE_ENTER = 0,
    GATE_WRAP = 8,
    GATE_INCREMENT = 16,
    GATE_INCREMENT_END = 44,
    GATE_TARGETS = 48,
    FAR_JUMP_BYTES = 12,
    VENEER_MOVED = FAR_JUMP_BYTES + WORD_BYTES, /* after a landing pad */
};

static inline uint32_t word_at(const uint8_t *code)
{
    return (uint32_t) * (const unaligned_int32 *)code;
}

/* Whether the function's landing pad signs its return address, which the moved code then does again. */
static inline bool site_signs(const struct order_site *site, const uint8_t *entry)
{
    return site->patch_offset != 0 && a64_signs(word_at(entry));
}

#endif
