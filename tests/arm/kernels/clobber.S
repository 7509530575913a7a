// long clobber(long x, float k): returns x + 1, and leaves two callee-saved registers changed.
    .text
    .globl clobber
    .type clobber, %function
clobber:
#if defined(__aarch64__)
    mov x20, #1
    movi v9.4s, #0
    add x0, x0, x20
    ret
#elif defined(__arm__)
    mov r5, #1
    vmov.i32 d9, #0
    add r0, r0, r5
    bx lr
#else
    mov $1, %r12
    lea (%rdi, %r12), %rax
    ret
#endif
