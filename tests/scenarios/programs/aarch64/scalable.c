/* The part of calling_convention.c that passes SVE's vectors and predicates. */
#include <arm_sve.h>

double divide_in_sve_registers(double x);

__attribute__((noipa)) static svfloat64_t in_sve_registers(svbool_t lanes, svfloat64_t a, svfloat64_t b)
{
    return svdiv_m(lanes, a, b);
}

double divide_in_sve_registers(double x)
{
    svbool_t all = svptrue_b64();
    svfloat64_t a = svadd_x(all, svcvt_f64_x(all, svindex_s64(1, 3)), x);
    return svaddv(all, svmul_x(all, a, in_sve_registers(svwhilelt_b64(0, 5), a, svdup_f64(7))));
}
