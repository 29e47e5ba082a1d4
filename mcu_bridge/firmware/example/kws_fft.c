#include "kws_fft.h"

#define KWS_FFT_FIXED_POINT 0
#include "kws_real_fft.h"

void kws_power_spectrum(float *values)
{
    static kws_complex work[KWS_FFT_ROOM];
    for (uint32_t i = 0; i < KWS_FFT_SIZE; i += 2)
        kws_fft_set_pair(work, i / 2, values[i], i + 1 < KWS_FFT_SIZE ? values[i + 1] : 0);
    kws_real_fft(work, (KWS_FFT_SIZE + 1) / 2);
    for (uint32_t k = 0; k <= KWS_FFT_SIZE / 2; k++)
        values[k] = (work[k].re * work[k].re + work[k].im * work[k].im) * (1.0f / (KWS_FFT_GAIN * KWS_FFT_GAIN));
}
