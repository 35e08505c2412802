/* The vector table, and a reset that turns the FPU on and hands over to newlib. */
void _start(void);

static void reset(void) {
    *(volatile unsigned *)0xE000ED88 |= 0xFu << 20;
    __asm__ volatile("dsb\n\tisb");
    _start();
}

__attribute__((section(".vectors"))) void (*const vectors[])(void) = {(void (*)(void))0x20400000, reset};
