/* The float FFT of a clip's frames, of the size in model/kws_fft_tables.h. */

#ifndef KWS_FFT_H
#define KWS_FFT_H

/* Replaces the transform's samples by |X[k]|^2, for k from 0 to half their number. */
void kws_power_spectrum(float *values);

#endif
