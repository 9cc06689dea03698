	.text
	.globl	in_assembler
	.type	in_assembler, @function
in_assembler:
	nop
	nop
	.size	in_assembler, .-in_assembler
	.section .note.GNU-stack, "", @progbits
