ENTRY(reset)
SECTIONS {
    . = 0;
    .vectors : { LONG(1) . = 0x10; }
    .text : { KEEP(*(.boot)) *(.text*) }
    .bss : { *(.bss*) }
}
