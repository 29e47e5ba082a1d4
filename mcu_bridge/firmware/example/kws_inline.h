#ifndef KWS_INLINE_H
#define KWS_INLINE_H

/* Arduino builds with -Os, under which a call for each product would double the work. */
#ifdef __GNUC__
#define KWS_INLINE static inline __attribute__((always_inline))
#else
#define KWS_INLINE static inline
#endif

#endif
