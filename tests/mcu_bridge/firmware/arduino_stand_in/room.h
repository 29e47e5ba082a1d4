/* Between the stand-in core and its microphone. */

#pragma once

/* The next sample of the sound, where full scale is 1. The microphone is 12 dB quieter than the recording. */
double hear();

/* Defined by the microphone: 1/16,000 s has passed, and its interrupt may run. */
void microphone_tick();
