// Draws with no display, and compares umulExtended and imulExtended with the CPU's products.
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl31.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char GL_HEADER[] = "#version 330\n"
                                "#extension GL_MESA_shader_integer_functions : require\n";
static const char GLES_HEADER[] = "#version 310 es\n"
                                  "precision highp int;\n";

// One triangle that covers the pixel.
static const char VERTEX[] =
    "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }";
static const char FRAGMENT[] = "uniform uvec2 factors;\n"
                               "out uvec4 halves;\n"
                               "void main() {\n"
                               "  uint high, low;\n"
                               "  int signed_high, signed_low;\n"
                               "  umulExtended(factors.x, factors.y, high, low);\n"
                               "  imulExtended(int(factors.x), int(factors.y), signed_high, signed_low);\n"
                               "  halves = uvec4(high, low, signed_high, signed_low);\n"
                               "}";

static const uint32_t FACTORS[] = {0,          1,          2,          0xffff,     0x10000,
                                   0x12345678, 0x7fffffff, 0x80000000, 0xdeadbeef, 0xffffffff};

static void make_context(int desktop) {
  const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION,
                            desktop ? 3 : 1, EGL_NONE};
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
  if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(desktop ? EGL_OPENGL_API : EGL_OPENGL_ES_API))
    errx(1, "EGL does not start (error %#x)", eglGetError());
  EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
  if (!context || !eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context))
    errx(1, "there is no context (error %#x)", eglGetError());
}

static void attach(GLuint program, GLenum stage, const char *header, const char *body) {
  GLuint shader = glCreateShader(stage);
  GLint compiled;
  char log[4096];
  glShaderSource(shader, 2, (const char *[]){header, body}, NULL);
  glCompileShader(shader);
  glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  glGetShaderInfoLog(shader, sizeof log, NULL, log);
  if (!compiled)
    errx(1, "a shader does not compile:\n%s", log);
  glAttachShader(program, shader);
}

static void bind_one_pixel(void) {
  GLuint pixel, frame, vertices;
  glGenRenderbuffers(1, &pixel);
  glBindRenderbuffer(GL_RENDERBUFFER, pixel);
  glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA32UI, 1, 1);
  glGenFramebuffers(1, &frame);
  glBindFramebuffer(GL_FRAMEBUFFER, frame);
  glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, pixel);
  glViewport(0, 0, 1, 1);
  glGenVertexArrays(1, &vertices);
  glBindVertexArray(vertices);
}

static void expect_products(GLuint program, uint32_t x, uint32_t y) {
  uint64_t product = (uint64_t)x * y, signed_product = (int64_t)(int32_t)x * (int32_t)y;
  uint32_t wanted[] = {product >> 32, product, signed_product >> 32, signed_product}, got[4];
  glUniform2ui(glGetUniformLocation(program, "factors"), x, y);
  glDrawArrays(GL_TRIANGLES, 0, 3);
  glReadPixels(0, 0, 1, 1, GL_RGBA_INTEGER, GL_UNSIGNED_INT, got);
  if (glGetError() != GL_NO_ERROR)
    errx(1, "drawing failed");
  if (memcmp(got, wanted, sizeof got))
    errx(1, "%#x * %#x gave %08x%08x unsigned and %08x%08x signed", x, y, got[0], got[1], got[2], got[3]);
}

int main(int count, char **words) {
  if (count != 3)
    errx(2, "give `gl` or `gles`, and the folder of libglvnd's vendor files");
  setenv("__EGL_VENDOR_LIBRARY_DIRS", words[2], 1);
  int desktop = !strcmp(words[1], "gl");
  make_context(desktop);
  printf("%s, %s\n", glGetString(GL_RENDERER), glGetString(GL_VERSION));

  GLuint program = glCreateProgram();
  attach(program, GL_VERTEX_SHADER, desktop ? GL_HEADER : GLES_HEADER, VERTEX);
  attach(program, GL_FRAGMENT_SHADER, desktop ? GL_HEADER : GLES_HEADER, FRAGMENT);
  glLinkProgram(program);
  glUseProgram(program);
  bind_one_pixel();

  enum { COUNT = sizeof FACTORS / sizeof *FACTORS };
  for (int i = 0; i < COUNT * COUNT; i++)
    expect_products(program, FACTORS[i / COUNT], FACTORS[i % COUNT]);
}
