long clobber(long x, float k);
