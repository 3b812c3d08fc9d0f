// Writes random kernels that are both OpenCL C and, after plain.h, plain C.
//
//   generate FIRST COUNT    writes SEED.cl for each seed, and plain.c, which includes them all
//
// A kernel has one right result. Its arithmetic is unsigned or exact, indices are masked, loops are
// counted, expressions have no effects, and work-items share memory only between two barriers or
// through atomics whose order does not matter.

#include "../expect.h"

#include <err.h>
#include <stdbool.h>
#include <stdlib.h>

// Each kernel has a random half of these, which finds more faults than all of them at once.
enum feature {
  ALWAYS = 0,
  WIDE = 1 << 0,
  FLOATS = 1 << 1,
  VECTORS = 1 << 2,
  PRIVATE = 1 << 3,
  STRUCTS = 1 << 4,
  LOCAL = 1 << 5,
  ATOMICS = 1 << 6,
  CALLS = 1 << 7,
  JUMPS = 1 << 8,
  // The rest belong to a place in the kernel.
  IN_LOOP = 1 << 9,
  // All work-items of a group come here together, so there may be a barrier.
  CONVERGED = 1 << 10,
  // No barrier follows in this function, so a work-item may leave it.
  MAY_LEAVE = 1 << 11,
};

// In a rule's text, `$` and a letter stand for what `expand` writes for that letter.
struct rule {
  unsigned needs;
  const char *text;
};

static const struct rule LEAVES[] = {
    {ALWAYS, "$v"}, {ALWAYS, "$v"}, {ALWAYS, "$v"},       {ALWAYS, "$k"},
    {ALWAYS, "$K"}, {ALWAYS, "$u"}, {IN_LOOP, "$i"},      {WIDE, "(uint)(q >> $k)"},
    {VECTORS, "$W.$x"},             {STRUCTS, "(uint)s.small"}, {PRIVATE, "t[$k % TABLE]"},
};

static const struct rule EXPRESSIONS[] = {
    {ALWAYS, "($e + $e)"},
    {ALWAYS, "($e - $e)"},
    {ALWAYS, "($e * $e)"},
    {ALWAYS, "($e ^ $e)"},
    {ALWAYS, "($e $o $e)"},
    {ALWAYS, "($e << ($e & 31))"},
    {ALWAYS, "($e >> ($e & 31))"},
    {ALWAYS, "(uint)((int)$e >> $k)"},
    {ALWAYS, "($e / ($e | 1))"},
    {ALWAYS, "($e % ($k + 1))"},
    {ALWAYS, "(uint)((int)$e / (int)($e % 99 + 1))"},
    {ALWAYS, "(uint)($n)$e"},
    {ALWAYS, "($c ? $e : $e)"},
    {ALWAYS, "$m($e, $e)"},
    {ALWAYS, "(popcount($e) + clz($e))"},
    {ALWAYS, "in[$e % INPUTS]"},
    {ALWAYS, "mine[$e % OUTPUTS]"},
    {WIDE, "(uint)((q * $e + $e) >> 29)"},
    {WIDE, "(uint)(q % ((ulong)$e + 1))"},
    {FLOATS, "(uint)((float)($e & 1023) * (float)($e & 1023) + 0.5f)"},
    {FLOATS, "(uint)(long)((double)(int)$e * 0.25 - (double)$e)"},
    {VECTORS, "$w.$x"},
    {PRIVATE, "t[$e % TABLE]"},
    {PRIVATE, "p[$e & 3]"},
    {STRUCTS, "(uint)s.parts[$e % 3]"},
    {LOCAL, "shared[OWN + l]"},
};

static const struct rule VECTOR_EXPRESSIONS[] = {
    {ALWAYS, "$W"},
    {ALWAYS, "$W.$x$x$x$x"},
    {ALWAYS, "($W $o $w)"},
    {ALWAYS, "($w + $e)"},
    {ALWAYS, "($W >> ($w & 31))"},
    {ALWAYS, "((uint4){$e, $v, $K, $v})"},
    {ALWAYS, "as_uint4($W < $w)"},
    {ALWAYS, "convert_uint4(convert_uchar4($w) * convert_uchar4($W))"},
    {ALWAYS, "vload4($e % (INPUTS / 4), in)"},
};

static const struct rule CONDITIONS[] = {
    {ALWAYS, "($e & 1)"},        {ALWAYS, "($e % 5 < 3)"},  {ALWAYS, "($e < $e)"},
    {ALWAYS, "((int)$e > (int)$v)"}, {ALWAYS, "($u & 2)"},  {ALWAYS, "(l % 4 != $k % 4)"},
    {ALWAYS, "($v & 4 && $c)"},  {ALWAYS, "($v & 8 || $c)"},
};

// The same for all work-items of a group.
static const struct rule UNIFORMS[] = {
    {ALWAYS, "in[$k]"}, {ALWAYS, "(uint)get_group_id(0)"}, {ALWAYS, "(uint)get_local_size(0)"},
    {ALWAYS, "in[in[$k] % INPUTS]"},
};

static const struct rule SIMPLE_STATEMENTS[] = {
    {ALWAYS, "$v = $e;"},
    {ALWAYS, "$v += $e;"},
    {ALWAYS, "$v ^= $e;"},
    {ALWAYS, "mine[$e % OUTPUTS] += $e;"},
    {WIDE, "q = q * $K + $e;"},
    {VECTORS, "$W += $w;"},
    {VECTORS, "$W.$x = $e;"},
    {PRIVATE, "t[$e % TABLE] += $e;"},
    {PRIVATE, "p[$e & 3] ^= $e;"},
    {STRUCTS, "s.parts[$e % 3] += $e, s.small = $e;"},
    {STRUCTS, "s = turned(s, $e);"},
    {LOCAL, "shared[OWN + l] += $e;"},
    {ATOMICS, "atomic_add(&totals[$e & 1], $e);"},
    {ATOMICS, "atomic_max(&totals[2], $e), atomic_xor(&totals[3], $e);"},
    {ATOMICS, "$v = atomic_xchg(&mine[$e % OUTPUTS], $e);"},
    {ATOMICS, "$v = atomic_cmpxchg(&mine[0], $c ? mine[0] : 1, $e);"},
    {ATOMICS | LOCAL, "atomic_add(&shared[TOTAL], $e);"},
    {CALLS, "$f"},
    {CALLS, "$f"},
    {CALLS, "$f"},
    {IN_LOOP, "if $c break;"},
    {IN_LOOP, "if $c continue;"},
    {JUMPS | MAY_LEAVE, "if ($e % 8 == 1) return $e;"},
    {JUMPS | MAY_LEAVE, "if ($e % 8 == 1) goto end;"},
    {LOCAL | CONVERGED, "$s"},
    {LOCAL | CONVERGED, "$s"},
};

static const struct rule COMPOUND_STATEMENTS[] = {
    {ALWAYS, "if $c $b"},
    {ALWAYS, "if $c $b else $b"},
    {ALWAYS, "for (uint $I = 0, n = $e & 3; $I < n; $I++) $l"},
    {ALWAYS, "for (uint $I = 0; $I < 3; $I++) $l"},
    {ALWAYS, "{ uint $I = 0; do $l while (++$I < 3 && $c); }"},
    {ALWAYS, "switch ($e % 5) { case 0: $b case 1: $b break; case 3: break; default: $b }"},
    {CONVERGED, "if ($u & 1) $B else $B"},
    {CONVERGED, "for (uint $I = 0; $I < $u % 3 + 1; $I++) $L"},
};

// Each writes `head`, then `step` and at last `tail` about a hundred times, with `middle` between.
// A driver turns all of them into conditions or loops that nest that deep.
static const struct chain {
  const char *head, *step, *middle, *tail;
} CHAINS[] = {
    {"switch ((a ^ id * 7) % $#) {", "case $#: $v += $K; mine[$k % OUTPUTS]++; break;", "}", ""},
    {"d = (a ^ id * 7) % $#;", "if (d == $#) mine[$k % OUTPUTS] += $v; else", "b++;", ""},
    {"d = (a ^ id * 7) % $#;", "if (d != $#) { a += $K;", "", "mine[$k % OUTPUTS] ^= a; }"},
    {"d = (a ^ id * 7) % $#;", "if (d == $#) return mine[1] += $v;", "", ""},
    {"d = (a ^ id * 7) % $#;", "for (uint n = d != $#; n < 2; n++) {", "a += b;", "}"},
};

enum { MAX_FUNCTIONS = 40, MAX_RUNS = 3000 };

static FILE *out;
static uint64_t sequence;
static unsigned seed;

static struct function {
  bool has_barriers;
  // At most how many statements one call runs, which keeps a kernel's time in bounds.
  unsigned runs;
} functions[MAX_FUNCTIONS];
static unsigned current;

// The statements that the current function may still get, and the counter of a chain.
static int statements_left;
static unsigned link_number;

struct place {
  unsigned features;
  // How much deeper expressions and blocks may nest, and how many loops are around.
  int expression_depth, block_depth, loops;
  unsigned repeats;
};

// Steele's SplitMix64, which gives unrelated kernels for neighbouring seeds.
static uint32_t below(uint64_t limit) {
  uint64_t bits = sequence += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return (bits ^ bits >> 31) % limit;
}

#define ONE_OF(...) ((const char *[]){__VA_ARGS__})[below(COUNT(((const char *[]){__VA_ARGS__})))]

static void write_text(const char *text, struct place place);

#define WRITE_RULE(rules, place) write_rule(rules, COUNT(rules), place)
static void write_rule(const struct rule *rules, size_t count, struct place place) {
  const struct rule *rule;
  do
    rule = &rules[below(count)];
  while (rule->needs & ~place.features);
  write_text(rule->text, place);
}

static void write_statement(struct place place) {
  statements_left--;
  functions[current].runs += place.repeats;
  if (place.block_depth > 0 && statements_left > 0 && below(5) < 2)
    WRITE_RULE(COMPOUND_STATEMENTS, place);
  else
    WRITE_RULE(SIMPLE_STATEMENTS, place);
  fputc('\n', out);
}

static void write_block(struct place place, bool is_loop, bool is_converged) {
  place.block_depth--;
  if (is_loop)
    place.loops++, place.repeats *= 3, place.features |= IN_LOOP;
  // A `break` by some work-items would part them at the loop's barriers.
  if (is_converged)
    place.features &= ~IN_LOOP;
  else if (place.features & CONVERGED)
    place.features &= ~(CONVERGED | (is_loop ? 0 : IN_LOOP));
  fputs("{\n", out);
  for (unsigned count = 1 + below(3); count--;)
    write_statement(place);
  fputs("}", out);
}

// A function calls only those with lower numbers, so there is no recursion.
static void write_call(struct place place) {
  unsigned number = current ? below(current) : 0;
  const struct function *callee = &functions[number];
  if (!current || (callee->has_barriers && !(place.features & CONVERGED)) ||
      functions[current].runs + callee->runs * place.repeats > MAX_RUNS) {
    write_text("$v -= $e;", place);
    return;
  }
  functions[current].runs += callee->runs * place.repeats;
  write_text("{ uint result = ", place);
  fprintf(out, "f%u_%u(MEMORY, %s, ", seed, number, place.features & PRIVATE ? ONE_OF("p", "t") : "p");
  write_text("$e, $e); $v += result; }", place);
}

static void expand(char letter, struct place place) {
  switch (letter) {
  case 'e':
    if (place.expression_depth-- > 0 && below(3))
      WRITE_RULE(EXPRESSIONS, place);
    else
      WRITE_RULE(LEAVES, place);
    break;
  case 'w':
    write_rule(VECTOR_EXPRESSIONS, place.expression_depth-- > 0 ? COUNT(VECTOR_EXPRESSIONS) : 1, place);
    break;
  case 'c': WRITE_RULE(CONDITIONS, place); break;
  case 'u': WRITE_RULE(UNIFORMS, place); break;
  case 'v': fputs(ONE_OF("a", "b", "c", "d"), out); break;
  case 'W': fputs(ONE_OF("v", "w"), out); break;
  case 'x': fputs(ONE_OF("x", "y", "z", "w"), out); break;
  case 'o': fputs(ONE_OF("&", "|", "^", "*", "-"), out); break;
  case 'n': fputs(ONE_OF("uchar", "signed char", "ushort", "short"), out); break;
  case 'm': fputs(ONE_OF("min", "max", "rotate", "mul_hi", "add_sat", "sub_sat", "hadd"), out); break;
  case 'k': fprintf(out, "%uu", below(32)); break;
  case 'K': fprintf(out, "%#xu", below(1ull << 32)); break;
  case '#': fprintf(out, "%uu", link_number); break;
  // The counter of an enclosing loop, and that of a loop which starts here.
  case 'i': fprintf(out, "i%u", below(place.loops)); break;
  case 'I': fprintf(out, "i%d", place.loops); break;
  // A block or a loop's body. With a capital, all of a group's work-items enter it together.
  case 'b': write_block(place, false, false); break;
  case 'B': write_block(place, false, true); break;
  case 'l': write_block(place, true, false); break;
  case 'L': write_block(place, true, true); break;
  case 'f': write_call(place); break;
  case 's':
    write_text("shared[l] = $e; barrier(CLK_LOCAL_MEM_FENCE);\n"
               "$v += shared[$e % get_local_size(0)]; barrier(CLK_LOCAL_MEM_FENCE);", place);
    break;
  default: errx(1, "no rule for $%c", letter);
  }
}

static void write_text(const char *text, struct place place) {
  for (; *text; text++) {
    if (*text == '$')
      expand(*++text, place);
    else
      fputc(*text, out);
  }
}

static void write_chain(struct place place) {
  const struct chain *chain = &CHAINS[seed / 20 % COUNT(CHAINS)];
  const unsigned links = link_number = 84 + below(30);
  write_text(chain->head, place);
  for (link_number = 0; link_number < links; link_number++)
    fputc('\n', out), write_text(chain->step, place);
  fputc('\n', out), write_text(chain->middle, place);
  for (unsigned i = 0; i < links && *chain->tail; i++)
    fputc('\n', out), write_text(chain->tail, place);
}

static void write_signature(unsigned number) {
  fprintf(out, "uint f%u_%u(MEMORY_PARAMETERS, uint *p, uint a, uint b)", seed, number);
}

// Every variable goes into the result, so that the driver can drop no statement.
static const struct variable {
  unsigned needs;
  const char *declaration, *digest;
} VARIABLES[] = {
    {ALWAYS, "uint id = get_global_id(0), l = get_local_id(0), c = $u, d = $K;\n",
     "a = a * 31 + b * 17 + c * 5 + d;\n"},
    {WIDE, "ulong q = (ulong)b << 32 | $K;\n", "a += q ^ q >> 32;\n"},
    {VECTORS, "uint4 v = {a, b, $K, l}, w = $u;\n", "v += w * 3, a += v.x ^ v.y * 3 ^ v.z * 5 ^ v.w * 7;\n"},
    {PRIVATE, "uint t[TABLE] = {$K, $K};\n", "for (uint n = 0; n < TABLE; n++) a = a * 3 + t[n];\n"},
    {STRUCTS, "struct record s = {b, {a, $K, 3}};\n", "a += s.small + s.parts[0] + (s.parts[1] ^ s.parts[2]);\n"},
};

static void write_function(unsigned features, int statements, bool has_chain) {
  functions[current] = (struct function){.has_barriers = features & LOCAL && !has_chain && below(3)};
  features |= functions[current].has_barriers ? CONVERGED : MAY_LEAVE;
  const struct place place = {features, .expression_depth = 2, .block_depth = 4, .repeats = 1};
  write_signature(current);
  fputs(" {\n", out);
  for (size_t v = 0; v < COUNT(VARIABLES); v++)
    if (!(VARIABLES[v].needs & ~features))
      write_text(VARIABLES[v].declaration, place);
  for (statements_left = statements; statements_left > 0;)
    write_statement(place);
  if (has_chain)
    write_chain(place);
  fputs("\nend:\n", out);
  for (size_t v = 0; v < COUNT(VARIABLES); v++)
    if (!(VARIABLES[v].needs & ~features))
      fputs(VARIABLES[v].digest, out);
  fputs("return a;\n}\n", out);
}

// Of each hundred seeds, the five that end in 00, 20 and so on have one each of the chains. The one
// that ends in 99 is very large, those that end in 9 are of medium size, and the rest are small.
static void write_kernel(void) {
  sequence = seed;
  const unsigned scale = seed % 100 == 99 ? 12 : seed % 10 == 9 ? 2 : 1;
  const unsigned features = below(IN_LOOP) | (scale > 2 ? CALLS : 0);
  const unsigned count = features & CALLS ? (1 + below(2)) * scale + 1 : 1;
  fprintf(out, "#undef TABLE\n#define TABLE %s\n", ONE_OF("4", "5", "8", "19", "40", "300"));
  fputs("#include \"common.h\"\n", out);

  // The functions stand in a random order, so that some are defined after their callers.
  char *texts[MAX_FUNCTIONS];
  FILE *file = out;
  for (current = 0; current < count; current++) {
    write_signature(current), fputs(";\n", out);
    size_t size;
    out = open_memstream(&texts[current], &size);
    write_function(features, (count > 1 ? 2 + below(3) : 4 + below(6)) * (scale > 1 ? 3 : 1),
                   seed % 20 == 0 && current == count - 1);
    fclose(out);
    out = file;
  }
  fprintf(out, "KERNEL(k%u, %d", seed, features & LOCAL ? 1 : 0);
  // The kernel calls the last function, and each third one of the others.
  for (int number = count - 1; number >= 0; number -= 3)
    fprintf(out, ", CALL(f%u_%d)", seed, number);
  fputs(")\n", out);
  for (unsigned left = count; left;) {
    unsigned next = below(left);
    fputs(texts[next], out), free(texts[next]);
    texts[next] = texts[--left];
  }
}

static FILE *create(const char *path) {
  FILE *file = fopen(path, "w");
  if (!file)
    err(1, "%s", path);
  return file;
}

int main(int count, char **argv) {
  if (count != 3)
    errx(2, "usage: generate FIRST COUNT");
  FILE *all = create("plain.c");
  fputs("#include \"plain.h\"\n", all);
  seed = atoi(argv[1]);
  for (int left = atoi(argv[2]); left > 0; left--, seed++) {
    char path[32];
    snprintf(path, sizeof path, "%u.cl", seed);
    fprintf(all, "#include \"%s\"\n", path);
    out = create(path);
    write_kernel();
    fclose(out);
  }
  return fclose(all) != 0;
}
