"""The fixed-point arithmetic of CMSIS-DSP's arm_mfcc_q15 and arm_mfcc_q31."""
