/* A library whose every indirect call must land on a landing pad. It is linked with nothing that lacks them. */
unsigned long guarded_leaf(unsigned long value);
unsigned long guarded_caller(unsigned long value, unsigned long (*callback)(unsigned long));

__attribute__((noipa)) unsigned long guarded_leaf(unsigned long value)
{
    return value * 3 + 1;
}

unsigned long guarded_caller(unsigned long value, unsigned long (*callback)(unsigned long))
{
    return callback(guarded_leaf(value)) + 1;
}
