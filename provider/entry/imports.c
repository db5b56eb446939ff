// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What preloading would have done, for a library that is loaded too late. */
#include "imports.h"

#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if __ELF_NATIVE_CLASS == 64
#define SYMBOL_INDEX ELF64_R_SYM
#else
#define SYMBOL_INDEX ELF32_R_SYM
#endif

#define elf_phdr_t ElfW(Phdr)
#define elf_dyn_t ElfW(Dyn)
#define elf_sym_t ElfW(Sym)
#define elf_rel_t ElfW(Rel)

struct redirection {
	const char *symbol;
	void *function;
	const char *witness;
	bool witnessed;
};

struct object {
	uintptr_t base;
	/* Made read-only once it has been relocated. */
	uintptr_t relro_start;
	uintptr_t relro_end;
	/* The dynamic section's values, by tag. */
	uintptr_t values[DT_JMPREL + 1];
};

static uintptr_t page_of(uintptr_t address)
{
	return address & ~((uintptr_t)getpagesize() - 1);
}

/* The loader makes these addresses absolute on most machines, but not all. */
static const char *table(const struct object *object, int tag)
{
	uintptr_t address = object->values[tag];

	return (const char *)(address < object->base ? object->base + address :
						       address);
}

static void read_object(struct object *object, const struct dl_phdr_info *info)
{
	*object = (struct object){ .base = info->dlpi_addr };
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const elf_phdr_t *header = &info->dlpi_phdr[i];
		uintptr_t start = object->base + header->p_vaddr;
		const elf_dyn_t *entry = (const void *)start;

		if (header->p_type == PT_GNU_RELRO) {
			object->relro_start = page_of(start);
			object->relro_end = page_of(start + header->p_memsz);
		}
		for (; header->p_type == PT_DYNAMIC && entry->d_tag; entry++)
			if (entry->d_tag > 0 && entry->d_tag <= DT_JMPREL)
				object->values[entry->d_tag] =
					entry->d_un.d_val;
	}
}

static bool overwrite(const struct object *object, void **slot, void *function)
{
	uintptr_t page = page_of((uintptr_t)slot);
	bool guarded = page >= object->relro_start && page < object->relro_end;

	if (*slot == function)
		return true;
	if (guarded &&
	    mprotect((void *)page, getpagesize(), PROT_READ | PROT_WRITE))
		return false;
	*slot = function;
	if (guarded)
		mprotect((void *)page, getpagesize(), PROT_READ);
	return true;
}

/* Entries with an addend begin like those without. */
static bool redirect_table(const struct object *object, int tag, int size_tag,
			   size_t stride, const struct redirection *redirection)
{
	const elf_sym_t *symbols = (const void *)table(object, DT_SYMTAB);
	const char *names = table(object, DT_STRTAB);
	bool found = false;

	for (size_t at = 0; at < object->values[size_tag]; at += stride) {
		const elf_rel_t *entry =
			(const void *)(table(object, tag) + at);
		size_t index = SYMBOL_INDEX(entry->r_info);

		if (index && !strcmp(names + symbols[index].st_name,
				     redirection->symbol))
			found |= overwrite(object,
					   (void **)(object->base +
						     entry->r_offset),
					   redirection->function);
	}
	return found;
}

/* The loader's lock, held for this call, keeps other threads of ours out too. */
static int redirect_object(struct dl_phdr_info *info,
			   size_t size __attribute__((unused)), void *arg)
{
	struct redirection *redirection = arg;
	size_t plain = sizeof(ElfW(Rel)), with_addend = sizeof(ElfW(Rela));
	struct object object;
	bool found;

	read_object(&object, info);
	found = redirect_table(&object, DT_REL, DT_RELSZ, plain, redirection);
	found |= redirect_table(&object, DT_RELA, DT_RELASZ, with_addend,
				redirection);
	found |= redirect_table(&object, DT_JMPREL, DT_PLTRELSZ,
				object.values[DT_PLTREL] == DT_RELA ?
					with_addend :
					plain,
				redirection);
	if (found && object.values[DT_SONAME] &&
	    !strcmp(table(&object, DT_STRTAB) + object.values[DT_SONAME],
		    redirection->witness))
		redirection->witnessed = true;
	return 0;
}

bool sb_imports_redirect(const char *symbol, void *function,
			 const char *witness)
{
	struct redirection redirection = { symbol, function, witness, false };

	dl_iterate_phdr(redirect_object, &redirection);
	return redirection.witnessed;
}
