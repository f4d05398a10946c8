/* What the processor says of itself in /proc/cpuinfo. */
#ifndef SONDE_HOST_PROCESSOR_H
#define SONDE_HOST_PROCESSOR_H

/*
 * An Arm processor has no name there, only the numbers "CPU implementer" and "CPU part". These name them, or else
 * repeat the numbers. The caller frees the results.
 */
char *processor_arm_maker(const char *implementer);
char *processor_arm_name(const char *implementer, const char *part);

#endif
