ENTRY(reset)
SECTIONS {
    . = 0;
    .text : { KEEP(*(.boot)) *(.text*) }
    .bss : { *(.bss*) }
}
