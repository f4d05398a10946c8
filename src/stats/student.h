/* Student's t distribution. */
#ifndef SONDE_STATS_STUDENT_H
#define SONDE_STATS_STUDENT_H

/* The t that is exceeded, in either direction, with probability TAILS. DEGREES of freedom need not be whole. */
double student_critical(double tails, double degrees);

#endif
