// The scene, and where a ray meets it.

typedef struct {
  float3 origin, direction;
} Ray;

float3 along(Ray ray, float t) {
  return mad(ray.direction, t, ray.origin);
}

enum { SPHERE, BOX, PLANE, DISC, CYLINDER, TRIANGLE, CONE, GEM, BEADS, TORUS, SPONGE };
enum { FLOOR, MARBLE, GOLD, GLASS, PLASTIC, VELVET, BRICK, WOOD, PEARL, WARM_LAMP, COLD_LAMP };

// What `a`, `b` and `c` are depends on the kind. Each shape lies within `radius` of `a`.
typedef struct {
  int kind, material;
  float radius;
  float3 a, b, c;
} Shape;

#define LAMPS 2
#define SHAPES 15

// The lamps come first.
constant Shape SCENE[SHAPES] = {
    {SPHERE, WARM_LAMP, 0.5f, {-2.5f, 4, 1}},
    {SPHERE, COLD_LAMP, 0.3f, {3, 3, 2.5f}},
    {PLANE, FLOOR, FAR, {0, 0, 0}, {0, 1, 0}},
    {SPHERE, GLASS, 0.7f, {0, 0.7f, 1.2f}},
    {SPHERE, MARBLE, 0.9f, {-1.9f, 0.9f, 0}},
    {BOX, BRICK, 4, {0, 1.2f, -2.5f}, {3.5f, 1.2f, 0.2f}},
    {BOX, WOOD, 1, {1.9f, 0.4f, 1.4f}, {0.4f, 0.4f, 0.4f}},
    {CYLINDER, VELVET, 1.2f, {2, 0.9f, -0.6f}, {0.5f, 0.9f, 0}},
    {DISC, GOLD, 0.5f, {2, 1.8f, -0.6f}, {0, 1, 0}},
    {TRIANGLE, PLASTIC, 3, {-1, 0, -1.5f}, {1, 0, -1.8f}, {0, 2.6f, -2}},
    {CONE, WOOD, 1.6f, {-3, 1.4f, 1.5f}, {0.5f, 1.4f, 0}},
    {GEM, GLASS, 0.4f, {1.9f, 1.1f, 1.4f}, {0.3f, 0, 0}},
    {BEADS, PEARL, 1, {0.9f, 0.15f, 2.8f}},
    {TORUS, GOLD, 0.8f, {-1.3f, 0.2f, 2}, {0.5f, 0.2f, 0}},
    {SPONGE, PLASTIC, 0.9f, {0.4f, 0.5f, -0.4f}, {0.5f, 0, 0}},
};

typedef struct {
  float t;
  int shape;
  float3 normal;
  float2 uv;
} Hit;

// The roots of a t^2 + 2 b t + c, in order, or FAR twice.
float2 roots(float a, float b, float c) {
  float discriminant = b * b - a * c;
  if (discriminant < 0 || a == 0)
    return FAR;
  float root = sqrt(discriminant);
  return (float2)(-b - root, -b + root) / a;
}

float2 sphere_span(Ray ray, float3 centre, float radius) {
  float3 offset = ray.origin - centre;
  return roots(1, dot(offset, ray.direction), dot(offset, offset) - square(radius));
}

float first_ahead(float2 span) {
  return span.x > EPSILON ? span.x : span.y > EPSILON ? span.y : FAR;
}

float meet_sphere(Ray ray, constant Shape *shape) {
  return first_ahead(sphere_span(ray, shape->a, shape->radius));
}

float meet_box(Ray ray, constant Shape *shape) {
  float3 inverse = 1 / ray.direction;
  float3 low = (shape->a - shape->b - ray.origin) * inverse;
  float3 high = (shape->a + shape->b - ray.origin) * inverse;
  float2 span = (float2)(largest(fmin(low, high)), smallest(fmax(low, high)));
  return span.x <= span.y ? first_ahead(span) : FAR;
}

float meet_plane(Ray ray, constant Shape *shape) {
  float slope = dot(ray.direction, shape->b);
  if (fabs(slope) < 1e-6f)
    return FAR;
  float t = dot(shape->a - ray.origin, shape->b) / slope;
  return t > EPSILON ? t : FAR;
}

float meet_disc(Ray ray, constant Shape *shape) {
  float t = meet_plane(ray, shape);
  return distance(along(ray, t), shape->a) < shape->radius ? t : FAR;
}

float meet_cylinder(Ray ray, constant Shape *shape) {
  float2 offset = (ray.origin - shape->a).xz, flat = ray.direction.xz;
  float2 span = roots(dot(flat, flat), dot(offset, flat), dot(offset, offset) - square(shape->b.x));
  float2 heights = ray.origin.y - shape->a.y + span * ray.direction.y;
  int2 inside = isless(fabs(heights), (float2)shape->b.y) & isgreater(span, (float2)EPSILON);
  span = select((float2)FAR, span, inside);
  return fmin(span.x, span.y);
}

// Moeller and Trumbore's test. Returns the distance and two barycentric coordinates.
float3 solve_triangle(Ray ray, constant Shape *shape) {
  float3 first = shape->b - shape->a, second = shape->c - shape->a;
  float3 offset = ray.origin - shape->a;
  float3 p = cross(ray.direction, second), q = cross(offset, first);
  return (float3)(dot(second, q), dot(offset, p), dot(ray.direction, q)) / dot(first, p);
}

float meet_triangle(Ray ray, constant Shape *shape) {
  float3 solved = solve_triangle(ray, shape);
  bool inside = all(solved > (float3)(EPSILON, 0, 0)) && solved.y + solved.z < 1;
  return inside ? solved.x : FAR;
}

// The apex is `a`; `b` holds the radius of the base and the height.
float meet_cone(Ray ray, constant Shape *shape) {
  float3 metric = (float3)(1, -square(shape->b.x / shape->b.y), 1);
  float3 offset = ray.origin - shape->a;
  float2 span = roots(dot(ray.direction * metric, ray.direction),
                      dot(offset * metric, ray.direction), dot(offset * metric, offset));
  float2 depths = -offset.y - span * ray.direction.y;
  span = select((float2)FAR, span, depths > 0 && depths < shape->b.y && span > EPSILON);
  return fmin(span.x, span.y);
}

// A dodecahedron is what lies within six slabs.
#define SLABS 6
#define SHORT 0.5257311f
#define LONG 0.8506508f
constant float3 SLAB_NORMALS[SLABS] = {
    {0, SHORT, LONG}, {0, -SHORT, LONG}, {SHORT, LONG, 0},
    {-SHORT, LONG, 0}, {LONG, 0, SHORT}, {LONG, 0, -SHORT},
};

float meet_gem(Ray ray, constant Shape *shape) {
  float2 span = (float2)(-FAR, FAR);
  for (int i = 0; i < SLABS && span.x <= span.y; i++) {
    float start = dot(ray.origin - shape->a, SLAB_NORMALS[i]);
    float2 ends = ((float2)(-1, 1) * shape->b.x - start) / dot(ray.direction, SLAB_NORMALS[i]);
    span.x = fmax(span.x, fmin(ends.x, ends.y));
    span.y = fmin(span.y, fmax(ends.x, ends.y));
  }
  return span.x <= span.y ? first_ahead(span) : FAR;
}

float3 gem_normal(float3 p) {
  float3 normal = 0;
  float farthest = 0;
  for (int i = 0; i < SLABS; i++) {
    float height = dot(p, SLAB_NORMALS[i]);
    if (fabs(height) > farthest) {
      farthest = fabs(height);
      normal = copysign(1.0f, height) * SLAB_NORMALS[i];
    }
  }
  return normal;
}

// A tree of bounding spheres, as centres and radii in half floats. Node n has children 2n and
// 2n + 1, and the leaves are beads.
#define FIRST_BEAD 8
constant half4 NODES[2 * FIRST_BEAD] = {
    {0, 0, 0, 0},
    {0, 0, 0, 1},
    {-0.45h, 0, 0, 0.55h},
    {0.45h, 0, 0, 0.55h},
    {-0.66h, 0, -0.1h, 0.3h},
    {-0.22h, 0, 0.12h, 0.3h},
    {0.22h, 0, 0.12h, 0.3h},
    {0.66h, 0, -0.1h, 0.3h},
    {-0.76h, 0, -0.18h, 0.12h},
    {-0.56h, 0, -0.02h, 0.12h},
    {-0.34h, 0, 0.09h, 0.12h},
    {-0.12h, 0, 0.15h, 0.12h},
    {0.12h, 0, 0.15h, 0.12h},
    {0.34h, 0, 0.09h, 0.12h},
    {0.56h, 0, -0.02h, 0.12h},
    {0.76h, 0, -0.18h, 0.12h},
};

float meet_beads(Ray ray, constant Shape *shape) {
  int stack[4] = {1}, depth = 1;
  float nearest = FAR;
  while (depth) {
    int node = stack[--depth];
    float4 bound = convert_float4(NODES[node]);
    float2 span = sphere_span(ray, shape->a + bound.xyz, bound.w);
    if (span.x >= nearest || span.y < EPSILON)
      continue;
    if (node >= FIRST_BEAD) {
      nearest = fmin(nearest, first_ahead(span));
    } else {
      // The nearer child comes off the stack first.
      int leftwards = ray.direction.x < 0;
      stack[depth++] = 2 * node + 1 - leftwards;
      stack[depth++] = 2 * node + leftwards;
    }
  }
  return nearest;
}

float3 bead_normal(float3 p) {
  float3 nearest = FAR;
  for (int bead = FIRST_BEAD; bead < 2 * FIRST_BEAD; bead++) {
    float3 offset = p - convert_float3(NODES[bead].xyz);
    if (dot(offset, offset) < dot(nearest, nearest))
      nearest = offset;
  }
  return normalize(nearest);
}

float torus_distance(float3 p, float major, float minor) {
  return hypot(length(p.xz) - major, p.y) - minor;
}

float cube_distance(float3 p) {
  float3 outside = fabs(p) - 1;
  return length(fmax(outside, 0.0f)) + fmin(largest(outside), 0.0f);
}

// Menger's sponge, two levels deep.
float sponge_distance(float3 p) {
  float nearest = cube_distance(p), scale = 1;
  for (int level = 0; level < 2; level++) {
    float3 cell = p * scale - 2 * floor(p * scale / 2) - 1;
    float3 r = fabs(1 - 3 * fabs(cell));
    scale *= 3;
    nearest = fmax(nearest, (smallest(fmax(r, r.yzx)) - 1) / scale);
  }
  return nearest;
}

float field(constant Shape *shape, float3 point) {
  float3 p = point - shape->a;
  if (shape->kind == TORUS)
    return torus_distance(p, shape->b.x, shape->b.y);
  return sponge_distance(p / shape->b.x) * shape->b.x;
}

float meet_field(Ray ray, constant Shape *shape) {
  float2 span = sphere_span(ray, shape->a, shape->radius);
  float t = fmax(span.x, 10 * EPSILON);
  for (int step = 0; step < 24 && t < span.y; step++) {
    float nearest = field(shape, along(ray, t));
    if (nearest < EPSILON)
      return t;
    t += nearest;
  }
  return FAR;
}

float3 field_normal(constant Shape *shape, float3 point) {
  float3 sum = 0;
  for (int corner = 0; corner < 4; corner++) {
    float3 way = (float3)(corner & 1 ? 1 : -1, corner & 2 ? 1 : -1, corner % 3 ? -1 : 1);
    sum += way * field(shape, point + EPSILON * way);
  }
  return normalize(sum);
}

float meet_shape(Ray ray, constant Shape *shape) {
  switch (shape->kind) {
  case SPHERE:
    return meet_sphere(ray, shape);
  case BOX:
    return meet_box(ray, shape);
  case PLANE:
    return meet_plane(ray, shape);
  case DISC:
    return meet_disc(ray, shape);
  case CYLINDER:
    return meet_cylinder(ray, shape);
  case TRIANGLE:
    return meet_triangle(ray, shape);
  case CONE:
    return meet_cone(ray, shape);
  case GEM:
    return meet_gem(ray, shape);
  case BEADS:
    return meet_beads(ray, shape);
  default:
    return meet_field(ray, shape);
  }
}

// The nearest hit before `limit`, without its normal. Its shape is -1 if there is none.
Hit meet_scene(Ray ray, float limit) {
  Hit hit = {.t = limit, .shape = -1};
  for (int i = 0; i < SHAPES; i++) {
    float t = meet_shape(ray, &SCENE[i]);
    if (t < hit.t) {
      hit.t = t;
      hit.shape = i;
    }
  }
  return hit;
}

void describe_box(Hit *hit, float3 p, float3 size) {
  float3 scaled = fabs(p / size);
  if (scaled.x > fmax(scaled.y, scaled.z)) {
    hit->normal = (float3)(sign(p.x), 0, 0);
    hit->uv = p.zy;
  } else if (scaled.y > scaled.z) {
    hit->normal = (float3)(0, sign(p.y), 0);
    hit->uv = p.xz;
  } else {
    hit->normal = (float3)(0, 0, sign(p.z));
    hit->uv = p.xy;
  }
}

// Fills in the normal and the texture coordinates.
void describe(Hit *hit, Ray ray) {
  constant Shape *shape = &SCENE[hit->shape];
  float3 point = along(ray, hit->t), p = point - shape->a;
  switch (shape->kind) {
  case BOX:
    describe_box(hit, p, shape->b);
    return;
  case PLANE:
  case DISC:
    hit->normal = shape->b;
    hit->uv = into(frame_around(shape->b), p).xy / 4;
    return;
  case TRIANGLE:
    hit->normal = normalize(cross(shape->b - shape->a, shape->c - shape->a));
    hit->uv = solve_triangle(ray, shape).yz;
    return;
  case SPHERE:
    hit->normal = p / shape->radius;
    break;
  case CYLINDER:
    hit->normal = normalize((float3)(p.x, 0, p.z));
    break;
  case CONE:
    hit->normal = normalize((float3)(p.x, -p.y * square(shape->b.x / shape->b.y), p.z));
    break;
  case GEM:
    hit->normal = gem_normal(p);
    break;
  case BEADS:
    hit->normal = bead_normal(p);
    break;
  default:
    hit->normal = field_normal(shape, point);
  }
  hit->uv = longitude_latitude(normalize(p));
}

