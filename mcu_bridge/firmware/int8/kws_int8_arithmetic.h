/* The inner loops of the int8 kernels: in C99, and with the DSP instructions of Cortex-M4, M7 and M33.
 * Both give the same bytes. Define KWS_INT8_DSP as 0 for C99 alone. Sums are unsigned, since they may wrap. */

#ifndef KWS_INT8_ARITHMETIC_H
#define KWS_INT8_ARITHMETIC_H

#include <stdint.h>
#include <string.h>

#ifndef KWS_INT8_DSP
#if defined(__GNUC__) && defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_SIMD32) && defined(__thumb2__)
#define KWS_INT8_DSP 1
#else
#define KWS_INT8_DSP 0
#endif
#endif

#if defined(__thumb__) && !defined(__thumb2__)
#define KWS_INT8_THUMB_1 1
#else
#define KWS_INT8_THUMB_1 0
#endif

/* At -Os, as Arduino builds, GCC would call these. */
#ifdef __GNUC__
#define KWS_INT8_INLINE static inline __attribute__((always_inline))
#define KWS_INT8_APART static __attribute__((noinline))
#else
#define KWS_INT8_INLINE static inline
#define KWS_INT8_APART static
#endif

/* value * multiplier / 2^32, rounded. The multiplier is not negative. */
KWS_INT8_INLINE int32_t high_product(int32_t value, int32_t multiplier)
{
#if KWS_INT8_DSP
    int32_t result;
    __asm__("smmulr %0, %1, %2" : "=r"(result) : "r"(value), "r"(multiplier));
    return result;
#elif KWS_INT8_THUMB_1
    /* A Cortex-M0 has no long multiplication, and the library's is general. */
    uint32_t value_low = (uint32_t)value & 0xFFFF, multiplier_low = (uint32_t)multiplier & 0xFFFF;
    int32_t middle = (value >> 16) * (int32_t)multiplier_low + (int32_t)(value_low * multiplier_low >> 16);
    uint32_t carried = value_low * (uint32_t)(multiplier >> 16) + ((uint32_t)middle & 0xFFFF) + 0x8000;
    return (value >> 16) * (multiplier >> 16) + (middle >> 16) + (int32_t)(carried >> 16);
#else
    return (int32_t)(((int64_t)value * multiplier + 0x80000000) >> 32);
#endif
}

KWS_INT8_INLINE int8_t saturated(int32_t value)
{
    return (int8_t)(value < -128 ? -128 : value > 127 ? 127 : value);
}

#if KWS_INT8_DSP

KWS_INT8_INLINE int8_t saturated_half(int32_t value)
{
    __asm__("ssat %0, #8, %1, asr #1" : "=r"(value) : "r"(value));
    return (int8_t)value;
}

KWS_INT8_INLINE uint32_t four_bytes(const int8_t *bytes)
{
    uint32_t word;
    __builtin_memcpy(&word, bytes, 4);
    return word;
}

/* Make `patch` ready for `dot_products`, with each value 128 higher, and return the sum of those. */
KWS_INT8_APART uint32_t prepare_patch(const int8_t *patch, uint32_t size, uint32_t *ready)
{
    const int8_t *end = patch + size;
    uint32_t sum = 0;
    do {
        uint32_t word = four_bytes(patch) ^ 0x80808080, even, odd;
        __asm__("usada8 %0, %3, %4, %0\n\tuxtb16 %1, %3\n\tuxtb16 %2, %3, ror #8"
                : "+&r"(sum), "=&r"(even), "=r"(odd)
                : "r"(word), "r"(0));
        *ready++ = even;
        *ready++ = odd;
    } while ((patch += 4) != end);
    return sum;
}

#define KWS_INT8_TWO_OUTPUTS(first, second)                                                                            \
    "ldrd %[one], %[two], [%[weights]], #8\n\t"                                                                        \
    "uxtb16 %[half], %[one]\n\t"                                                                                       \
    "uxtb16 %[one], %[one], ror #8\n\t"                                                                                \
    "smlad %[" first "], %[half], %[even], %[" first "]\n\t"                                                           \
    "smlad %[" first "], %[one], %[odd], %[" first "]\n\t"                                                             \
    "uxtb16 %[half], %[two]\n\t"                                                                                       \
    "uxtb16 %[two], %[two], ror #8\n\t"                                                                                \
    "smlad %[" second "], %[half], %[even], %[" second "]\n\t"                                                         \
    "smlad %[" second "], %[two], %[odd], %[" second "]\n\t"
#define KWS_INT8_FOUR_INPUTS                                                                                           \
    "ldrd %[even], %[odd], [%[inputs]], #8\n\t" KWS_INT8_TWO_OUTPUTS("a", "b") KWS_INT8_TWO_OUTPUTS("c", "d")

/* Four outputs' sums, from `start`. Returns the weights of the next four. */
KWS_INT8_INLINE const uint32_t *four_dot_products(const uint32_t *weights, const uint32_t *ready, uint32_t size,
                                                  uint32_t start, uint32_t *sums)
{
    uint32_t a = start, b = start, c = start, d = start, one, two, half, even, odd;
    __asm__("1:\n\t" KWS_INT8_FOUR_INPUTS KWS_INT8_FOUR_INPUTS "subs %[left], #8\n\tbne 1b"
            : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [d] "+&r"(d), [weights] "+&r"(weights), [inputs] "+&r"(ready),
              [left] "+&r"(size), [one] "=&r"(one), [two] "=&r"(two), [half] "=&r"(half), [even] "=&r"(even),
              [odd] "=&r"(odd)
            :
            : "cc", "memory");
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
    return weights;
}

/* Add to four sums the products of four inputs and four weights, each with each's own. */
KWS_INT8_INLINE void four_products(const int8_t *inputs, const uint32_t *weights, uint32_t sums[4])
{
    uint32_t x = four_bytes(inputs), w = *weights, even_x, even_w;
    __asm__("sxtb16 %[even_x], %[x]\n\t"
            "sxtb16 %[even_w], %[w]\n\t"
            "sxtb16 %[x], %[x], ror #8\n\t"
            "sxtb16 %[w], %[w], ror #8\n\t"
            "smlabb %[a], %[even_x], %[even_w], %[a]\n\t"
            "smlabb %[b], %[x], %[w], %[b]\n\t"
            "smlatt %[c], %[even_x], %[even_w], %[c]\n\t"
            "smlatt %[d], %[x], %[w], %[d]"
            : [a] "+&r"(sums[0]), [b] "+&r"(sums[1]), [c] "+&r"(sums[2]), [d] "+&r"(sums[3]), [x] "+&r"(x),
              [w] "+&r"(w), [even_x] "=&r"(even_x), [even_w] "=&r"(even_w));
}

#else

KWS_INT8_INLINE int8_t saturated_half(int32_t value)
{
    return saturated(value >> 1);
}

/* Unsigned bytes suit a Cortex-M0, which loads a signed one only from the sum of two registers. */
KWS_INT8_APART uint32_t prepare_patch(const int8_t *patch, uint32_t size, uint32_t *ready)
{
    uint8_t *bytes = (uint8_t *)ready;
    uint32_t sum = 0;
    do {
        size--;
        sum += bytes[size] = (uint8_t)(patch[size] + 128);
    } while (size);
    return sum;
}

/* Left to itself, GCC regroups the sums and runs out of a Cortex-M0's eight registers. */
KWS_INT8_INLINE uint32_t plus_product(uint32_t sum, uint32_t input, uint32_t weight)
{
    sum += input * weight;
#if KWS_INT8_THUMB_1 && defined(__GNUC__)
    __asm__ volatile("" : "+l"(sum));
#endif
    return sum;
}

#define KWS_INT8_ONE_INPUT(place, first)                                                                               \
    x = inputs[place], a = plus_product(a, x, w[first]), b = plus_product(b, x, w[first + 4]),                         \
    c = plus_product(c, x, w[first + 8]), d = plus_product(d, x, w[first + 12])

KWS_INT8_APART const uint32_t *four_dot_products(const uint32_t *weights, const uint32_t *ready, uint32_t size,
                                                 uint32_t start, uint32_t *sums)
{
    const uint8_t *w = (const uint8_t *)weights, *inputs = (const uint8_t *)ready, *end = inputs + size;
    uint32_t a = start, b = start, c = start, d = start, x;
    do {
        KWS_INT8_ONE_INPUT(0, 0), KWS_INT8_ONE_INPUT(1, 1), KWS_INT8_ONE_INPUT(2, 2), KWS_INT8_ONE_INPUT(3, 3);
        KWS_INT8_ONE_INPUT(4, 16), KWS_INT8_ONE_INPUT(5, 17), KWS_INT8_ONE_INPUT(6, 18), KWS_INT8_ONE_INPUT(7, 19);
        w += 32;
    } while ((inputs += 8) != end);
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
    return weights + size;
}

KWS_INT8_INLINE void four_products(const int8_t *inputs, const uint32_t *weights, uint32_t sums[4])
{
    const int8_t *w = (const int8_t *)weights;
    sums[0] += (uint32_t)(inputs[0] * w[0]);
    sums[1] += (uint32_t)(inputs[1] * w[1]);
    sums[2] += (uint32_t)(inputs[2] * w[2]);
    sums[3] += (uint32_t)(inputs[3] * w[3]);
}

#endif

#endif
