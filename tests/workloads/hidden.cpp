// SPDX-License-Identifier: BSD-2-Clause
// A small runtime to be stripped, with the shapes of code and data that could mislead a search.
#include <cstdio>
#include <cstdlib>

#ifdef __clang__
#define KEEP __attribute__((noinline, used))
#else
#define KEEP __attribute__((noipa, used))
#endif

const char *volatile last_note;
volatile int total;

static KEEP void note(const char *text)
{
	last_note = text;
}

static KEEP __attribute__((cold)) void complain(const char *text)
{
	last_note = text;
}

namespace net::steps
{
struct Step {
	virtual ~Step();
	virtual void prepare() = 0;
	virtual KEEP void run(int kind)
	{
		total += kind + 1;
	}
	int uses = 0;
};

Step::~Step() = default;

struct Named {
	virtual KEEP void describe()
	{
		total += 2;
	}
};

// Its second vtable, for Named, must not be taken for the first.
struct Conv : Step, Named {
	KEEP void prepare() override
	{
		total += 3;
	}
	KEEP void run(int kind) override
	{
		total += kind + 4;
	}
	KEEP void describe() override
	{
		total += 5;
	}
};

// Its type_info points to that of Conv, as a vtable does.
struct FusedConv : Conv {
	KEEP void run(int kind) override
	{
		total += kind + 6;
	}
};
} // namespace net::steps

struct Plain {
	virtual KEEP void act()
	{
		total += 7;
	}
};

namespace
{
struct Local : Plain {
	KEEP void act() override
	{
		total += 8;
	}
};
} // namespace

extern "C" {
static KEEP void has_first()
{
	note("first marker");
	total += 9;
}

static KEEP void has_both()
{
	note("first marker");
	note("second marker");
	total += 10;
}

static KEEP void has_whole()
{
	note("a text with a shared ending");
	total += 11;
}

static KEEP void has_ending()
{
	note("shared ending");
	total += 12;
}

static KEEP int has_cold_part(int value)
{
	note("warm marker");
	if (value == 77) {
		complain("cold marker");
		total += value;
	}
	note(nullptr);
	return value + total;
}

// In assembly, because no flag makes a compiler emit these, or put tables side by side.
int has_bare_fragment(int value);
int branches_to_function(int value);
void takes_addresses();
}

#ifdef __aarch64__
asm(R"(
	.macro take_address place
	adrp x1, \place
	add x1, x1, :lo12:\place
	.endm
	.macro branch_if_argument place
	cbnz w0, \place
	.endm
	// Data behind a function's return.
	.macro seem_to_take_address place
	ret
	take_address \place
	.endm
)");
#else
asm(R"(
	.macro take_address place
	lea \place(%rip), %rax
	.endm
	.macro branch_if_argument place
	test %edi, %edi
	jne \place
	.endm
	# The constant of this movabs reads as a lea.
	.macro seem_to_take_address place
	.byte 0x48, 0xb8, 0x48, 0x8d, 0x05
	.long \place - . - 4
	.byte 0
	.endm
)");
#endif

asm(R"(
	.macro function name
	.balign 4
	.type \name, %function
\name:	.cfi_startproc
	.endm

	.pushsection .text.unlikely, "ax"
	function has_bare_fragment.cold
	take_address .Lbare
	ret
	.cfi_endproc
	function tail_called
	take_address .Ltail
	ret
	.cfi_endproc
	.popsection

	.pushsection .text
	function has_bare_fragment
	branch_if_argument has_bare_fragment.cold
	ret
	.cfi_endproc

	function branches_to_function
	branch_if_argument tail_called
	ret
	.cfi_endproc

	function decoy
	seem_to_take_address .Ldecoy
	ret
	.cfi_endproc

	function takes_addresses
	take_address tail_called
	.irp table, pointers, more_pointers, offsets, more_offsets, packed, more_packed
	take_address .L\table
	.endr
	ret
	.cfi_endproc
	.popsection

	.pushsection .rodata
.Lbare:	.asciz "bare marker"
.Ltail:	.asciz "tail marker"
.Ldecoy: .asciz "decoy marker"
	.irp name, Idle, Sum, Pool, Scale, Other
.L\name: .asciz "p\name"
.Lo\name: .asciz "o\name"
	.endr
	.balign 4
.Loffsets:
	.long .LoIdle - .Loffsets, .LoSum - .Loffsets, .LoPool - .Loffsets
.Lmore_offsets:
	.long .LoOther - .Loffsets
.Lpacked:
	.asciz "sIdle", "sSum", "sMax pool", "sScale"
.Lmore_packed:
	.asciz "sOther"
	.popsection

	.pushsection .data.rel.ro, "aw"
	.balign 8
.Lpointers:
	.quad .LIdle, .LSum, 0, .LPool, .LScale
.Lmore_pointers:
	.quad .LOther
	.popsection
)");

// As the compiler likes: Clang makes it a table of offsets.
KEEP const char *kind_name(int kind)
{
	switch (kind) {
	case 0:
		return "cIdle";
	case 1:
		return "cSum";
	case 2:
		return "cPool";
	case 3:
		return "cScale";
	case 4:
		return "cLast";
	default:
		return nullptr;
	}
}

static KEEP void run_model(net::steps::Step *step)
{
	note("running the model");
	for (int kind = 0; kind < 6; kind++)
		step->run(kind);
	total += 13;
}

int main(int argc, char **argv)
{
	net::steps::FusedConv fused;
	net::steps::Conv conv;
	Plain plain;
	Local local;
	Plain *volatile actors[] = { &plain, &local };

	actors[argc & 1]->act();
	for (int i = 0; i < 3; i++)
		run_model(argc > 1 ? &fused : &conv);
	has_first();
	has_both();
	has_whole();
	has_ending();
	printf("%d %s\n", has_cold_part(argc), kind_name(argc));
	return EXIT_SUCCESS;
}
