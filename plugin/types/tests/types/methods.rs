//! A comparison with Bevy for each function of the library.

use super::*;

compare! {
    functions(p, q, s, x, t, u) { let (big, unit) = (1.0 + x.abs(), s * 0.9); }
    f32 = [
        ops::abs(x), ops::acos(unit), ops::acosh(big), ops::asin(unit), ops::asinh(x), ops::atan(x), ops::atanh(unit),
        ops::cbrt(x), ops::ceil(x), ops::cos(x), ops::cosh(x), ops::exp(x), ops::exp2(x), ops::exp_m1(x), ops::floor(x),
        ops::fract(x), ops::ln(big), ops::ln_1p(s), ops::log10(big), ops::log2(big), ops::round(x), ops::sin(x),
        ops::sinh(x), ops::sqrt(s), ops::tan(s), ops::tanh(x), ops::atan2(s, x), ops::copysign(s, x), ops::hypot(s, x),
        ops::powf(big, s), ops::rem_euclid(x, 0.7), ops::sin_cos(x).0, ops::sin_cos(x).1, <f32 as FloatPow>::squared(x), x.cubed(),
        [x, s].map(ops::sin)[1], x.interpolate_stable(&big, s), { let mut v = x; v.smooth_nudge(&big, 2.0, s); v },
        { let mut v = x; v.interpolate_stable_assign(&big, s); v },
    ];
    Vec2 = [
        p.xy().interpolate_stable(&q.xy(), s), after(p.xy(), |v| v.smooth_nudge(&q.xy(), 2.0, s)),
        after(p.xy(), |v| v.interpolate_stable_assign(&q.xy(), s)),
    ];
    Vec3 = [
        p.interpolate_stable(&q, s), after(p, |v| v.smooth_nudge(&q, 2.0, s)),
        after(p, |v| v.interpolate_stable_assign(&q, s)),
    ];
    Vec4 = [
        p.xyzx().interpolate_stable(&q.zyxz(), s), after(p.xyzx(), |v| v.smooth_nudge(&q.zyxz(), 2.0, s)),
        after(p.xyzx(), |v| v.interpolate_stable_assign(&q.zyxz(), s)),
    ];
    Quat = [
        t.rotation.interpolate_stable(&u.rotation, s), after(t.rotation, |v| v.smooth_nudge(&u.rotation, 2.0, s)),
        after(t.rotation, |v| v.interpolate_stable_assign(&u.rotation, s)),
    ];
}

compare! {
    directions(p, d, e, t, s, x) {
        let (a, b, r, k) = (Dir2::from_angle(x), Dir2::from_angle(s * 5.0 + 0.1), Rot2::radians(x), Rot2::degrees(s * 300.0));
        let (da, ea, long) = (Dir3A::from(d), Dir3A::from(e), Rot2 { cos: p.x, sin: p.y + 0.5 });
    }
    Dir2 = [
        Dir2::new_unchecked(*a), Dir2::from_xy_unchecked(a.y, a.x), a.fast_renormalize(), -a, r * b, a.slerp(b, s),
        a.interpolate_stable(&b, s), after(a, |v| v.smooth_nudge(&b, 2.0, s)),
        after(a, |v| v.interpolate_stable_assign(&b, s)), Dir2::NORTH_EAST,
    ];
    Dir3 = [
        Dir3::new_unchecked(*d), Dir3::from_xyz_unchecked(d.z, d.x, d.y), d.fast_renormalize(), -d, t.rotation * d,
        d.slerp(e, s), Dir3::from(da), d.interpolate_stable(&e, s), after(d, |v| v.smooth_nudge(&e, 2.0, s)),
        after(d, |v| v.interpolate_stable_assign(&e, s)), Dir3::CARDINALS[(s * 5.0) as usize],
    ];
    Dir3A = [
        Dir3A::new_unchecked(*da), Dir3A::from_xyz_unchecked(d.z, d.x, d.y), da.fast_renormalize(), -da, t.rotation * da,
        da.slerp(ea, s), da.interpolate_stable(&ea, s), after(da, |v| v.smooth_nudge(&ea, 2.0, s)),
        after(da, |v| v.interpolate_stable_assign(&ea, s)), { #[allow(clippy::useless_conversion)] let same = Dir3A::from(da); same },
    ];
    Vec2 = [a.as_vec2(), a * x, x * a, Vec2::from(a), a.perp(), d.xz(), r * p.xy(), r.sin_cos().into()];
    Vec3 = [d.as_vec3(), d * 2.0, 2.0 * d, Vec3::from(d), d.into(), d.cross(*e), d.max(p), d.lerp(p, s)];
    Vec3A = [da.as_vec3a(), da * x, x * da, Vec3A::from(da)];
    Rot2 = [
        a.rotation_from_x(), a.rotation_from_y(), a.rotation_to_x(), a.rotation_to_y(), a.rotation_to(b), a.rotation_from(b),
        k, Rot2::turn_fraction(s), Rot2::from(x), Rot2::from_sin_cos(a.y, a.x), long.normalize(), long.fast_renormalize(),
        r.inverse(), r.slerp(k, s), r.nlerp(k, s), Rot2::IDENTITY.nlerp(Rot2::PI, 0.5), r * k, after(r, |v| *v *= k),
        r.interpolate_stable(&k, s), after(r, |v| v.smooth_nudge(&k, 2.0, s)),
        after(r, |v| v.interpolate_stable_assign(&k, s)), Rot2::default(),
    ];
    Option<Dir2> = [
        Dir2::new(p.xy()).ok(), Dir2::from_xy(p.z, p.x).ok(), Dir2::try_from(p.zy()).ok(),
        Dir2::new_and_length(p.xy()).ok().map(|(direction, _)| direction),
    ];
    Option<Dir3> = [Dir3::new(p).ok(), Dir3::from_xyz(p.z, p.x, p.y).ok(), Dir3::try_from(p).ok()];
    Option<Dir3A> = [Dir3A::new(p.into()).ok(), Dir3A::from_xyz(p.z, p.x, p.y).ok(), Dir3A::try_from(Vec3A::from(p)).ok()];
    (Option<(Dir3, f32)>, Option<(Dir3A, f32)>) = [(Dir3::new_and_length(p).ok(), Dir3A::new_and_length(p.into()).ok())];
    u32 = [InvalidDirectionError::from_length(x * 0.0) as u32];
    Option<Rot2> = [long.try_normalize(), Rot2 { cos: p.x, sin: p.z }.try_normalize()];
    Mat2 = [Mat2::from(r)];
    f32 = [
        r.as_radians(), r.as_degrees(), r.as_turn_fraction(), r.angle_to(k), long.length(), long.length_squared(),
        long.length_recip(), d.dot(p), d.y,
    ];
    bool = [
        long.is_finite(), long.is_nan(), long.is_normalized(), r.is_normalized(), k.is_near_identity(),
        Rot2::PI.is_near_identity(), d == Dir3::X, d != e,
    ];
}

compare! {
    transforms(p, q, size, d, e, t, u, x) { let (r, g) = (u.rotation, GlobalTransform::from(t)); }
    Transform = [
        Transform::from_xyz(p.x, p.y, x), Transform::from_translation(p), Transform::from_rotation(r), Transform::from_scale(p),
        Transform::from_matrix(t.to_matrix()), Transform::from(g), Transform::from_isometry(t.to_isometry()),
        t.with_translation(p), t.with_rotation(r), t.with_scale(p), t * u, t.mul_transform(u), Transform::default(),
        Transform { scale: p, ..Transform::IDENTITY }, t.looking_at(p, Vec3::Y), t.looking_to(Dir3A::from(d), q), t.looking_to(p, Dir3::Y),
        t.aligned_by(d, q, Dir3::Z, size), t.aligned_by(Dir3::X, Vec3::Y, Dir3::X, p * 0.0),
    ];
    Quat = [
        after(t, |t| t.rotate(r)).rotation, after(t, |t| t.rotate_local(r)).rotation,
        after(t, |t| t.rotate_axis(d, x)).rotation, after(t, |t| t.rotate_local_axis(d, x)).rotation,
        after(t, |t| t.rotate_x(x)).rotation, after(t, |t| t.rotate_y(x)).rotation, after(t, |t| t.rotate_z(x)).rotation,
        after(t, |t| t.rotate_local_x(x)).rotation, after(t, |t| t.rotate_local_y(x)).rotation,
        after(t, |t| t.rotate_local_z(x)).rotation, after(t, |t| t.look_at(q, e)).rotation,
        after(t, |t| t.look_to(p, q * 0.0)).rotation, after(t, |t| t.align(Vec3::X, d, p, e)).rotation,
    ];
    Transform = [after(t, |t| t.translate_around(p, r)), after(t, |t| t.rotate_around(p, r))];
    Dir3 = [t.local_x(), t.local_y(), t.local_z(), t.left(), t.right(), t.up(), t.down(), t.forward(), t.back()];
    Vec3 = [t.transform_point(p), t * p];
    Affine3A = [t.compute_affine()];
    bool = [t.is_finite(), t == u, t == Transform::IDENTITY];
}

compare! {
    global_transforms(p, t, u) { let (g, h) = (GlobalTransform::from(t), GlobalTransform::from(u)); }
    GlobalTransform = [
        GlobalTransform::from_xyz(p.x, p.y, p.z), GlobalTransform::from_translation(p), GlobalTransform::from_scale(p),
        GlobalTransform::from_rotation(t.rotation), GlobalTransform::from_isometry(g.to_isometry()),
        GlobalTransform::from(g.affine()), GlobalTransform::from(g.to_matrix()), g * h, g * u, t * h, g.mul_transform(u),
        GlobalTransform::default(),
    ];
    Transform = [g.compute_transform(), g.reparented_to(&h)];
    Dir3 = [g.left(), g.right(), g.up(), g.down(), g.forward(), g.back()];
    Vec3 = [g.scale(), g.translation(), g.translation_vec3a().into(), g.transform_point(p), g * p];
    (Vec3, Quat, Vec3) = [g.to_scale_rotation_translation()];
    (Quat, f32) = [(g.rotation(), g.radius_vec3a(p.into()))];
}

compare! {
    isometries(p, q, d, t, u, s, x) {
        let (a, b) = (Isometry2d::new(p.xy(), Rot2::radians(x)), Isometry2d::new(q.xy(), Rot2::radians(s)));
        let (i, j, qa) = (Isometry3d::new(p, t.rotation), u.to_isometry(), Vec3A::from(q));
    }
    Isometry2d = [
        Isometry2d::from_xy(s, x), Isometry2d::from_translation(p.xy()), Isometry2d::from_rotation(a.rotation),
        Isometry2d::from(p.xy()), Isometry2d::from(a.rotation), a.inverse(), a.inverse_mul(b), a * b,
    ];
    Isometry3d = [
        Isometry3d::from_xyz(s, x, p.x), Isometry3d::from_translation(qa), Isometry3d::from_rotation(t.rotation),
        Isometry3d::from(p), Isometry3d::from(t.rotation), i.inverse(), i.inverse_mul(j), i * j, Isometry3d::default(),
    ];
    Vec2 = [a.transform_point(q.xz()), a.inverse_transform_point(q.xz()), a * q.xz(), *(a * Dir2::Y)];
    Vec3A = [i.transform_point(q), i.transform_point([x, s, x]), i.inverse_transform_point(qa), i * qa];
    Vec3 = [i * q, *(i * d)];
    (Affine2, Affine3A) = [(Affine2::from(a), Affine3A::from(i))];
}

compare! {
    flat_shapes(p, q, size, s, x) {
        let (z, p, q, size) = (p.z, p.xy(), q.xy(), size.xy());
        let (r, k, turn) = (Rect::from_center_size(p, size), Rect::new(q.x, q.y, x, z), Rot2::radians(x));
        let (a, b, c, d) = (Aabb2d::new(p, size), Aabb2d::new(q, size * s), BoundingCircle::new(p, size.x), BoundingCircle::new(q, s));
    }
    Rect = [
        r, k, Rect::from_corners(p, q), Rect::from_center_half_size(p, size), r.translate(q), r.union(k), r.union_point(q),
        r.intersect(k), r.inflate(x), k.normalize(r), Rect::EMPTY.union_point(p),
    ];
    Aabb2d = [
        c.aabb_2d(), a.merge(&b), a.grow(size), a.shrink(size * 0.3), a.scale_around_center(size), a.translated_by(q),
        a.rotated_by(turn), a.rotated_by(0.5), a.transformed_by(q, turn), a.transformed_by(q, x),
        after(a, |v| v.translate_by(q)), after(a, |v| v.rotate_by(turn)), after(a, |v| v.rotate_by(x)),
        after(a, |v| v.transform_by(q, turn)), after(a, |v| v.transform_by(q, x)),
    ];
    BoundingCircle = [
        a.bounding_circle(), c.merge(&d), c.grow(0.5), c.shrink(size.x * s), c.scale_around_center(s), c.translated_by(q),
        c.rotated_by(turn), c.rotated_by(x), c.transformed_by(q, turn), c.transformed_by(q, x),
        after(c, |v| v.translate_by(q)), after(c, |v| v.rotate_by(turn)), after(c, |v| v.rotate_by(x)),
        after(c, |v| v.transform_by(q, turn)), after(c, |v| v.transform_by(q, x)),
    ];
    Vec2 = [
        k.size(), k.half_size(), k.center(), Aabb2d::center(&a), a.half_size(), a.closest_point(q), c.center(), c.closest_point(q),
        Circle::new(s).closest_point(p),
    ];
    f32 = [k.width(), k.height(), k.area(), a.visible_area(), c.visible_area(), c.half_size(), c.radius(), c.circle.diameter()];
    bool = [
        r.intersect(k).is_empty(), k.contains(p), k.contains(k.max), a.contains(&b), c.contains(&d), a.intersects(&b),
        a.intersects(&d), c.intersects(&b), c.intersects(&d),
    ];
}

compare! {
    solid_shapes(p, q, size, t, s) {
        let (a, b, c, d) = (Aabb3d::new(p, size), Aabb3d::new(q, size * s), BoundingSphere::new(p, size.x), BoundingSphere::new(q, s));
        let turn = t.rotation;
    }
    Aabb3d = [
        Aabb3d::from_min_max(p, p + size), c.aabb_3d(), a.merge(&b), a.grow(size), a.shrink(size * 0.3), a.scale_around_center(size),
        a.translated_by(q), a.rotated_by(turn), a.transformed_by(q, turn), after(a, |v| v.translate_by(q)),
        after(a, |v| v.rotate_by(turn)), after(a, |v| v.transform_by(q, turn)),
    ];
    BoundingSphere = [
        a.bounding_sphere(), c.merge(&d), c.grow(0.5), c.shrink(size.x * s), c.scale_around_center(s), c.translated_by(q),
        c.rotated_by(turn), c.transformed_by(q, turn), after(c, |v| v.translate_by(q)), after(c, |v| v.rotate_by(turn)),
        after(c, |v| v.transform_by(q, turn)),
    ];
    Vec3A = [a.center(), a.half_size(), a.closest_point(q), c.center(), c.closest_point(q), Sphere::new(s).closest_point(p).into()];
    f32 = [a.visible_area(), c.visible_area(), c.half_size(), c.radius(), c.sphere.diameter()];
    bool = [a.contains(&b), c.contains(&d), a.intersects(&b), a.intersects(&d), c.intersects(&b), c.intersects(&d)];
}

compare! {
    rays(p, q, size, d, e, s, x) {
        let (flat, plane, limit) = (Dir2::from_angle(x), InfinitePlane3d::new(e), 1.0 + s * 3.0);
        let (ray2, ray3, line) = (Ray2d::new(p.xy(), flat), Ray3d::new(p, d), Plane2d::new(size.xy()));
        let (square, circle) = (Aabb2d::new(q.xy(), size.xy()), BoundingCircle::new(q.xy(), size.z));
        let (cube, sphere) = (Aabb3d::new(q, size + 0.5), BoundingSphere::new(q, size.z + 0.5));
        let (cast2, cast3) = (RayCast2d::from_ray(ray2, limit), RayCast3d::from_ray(ray3, limit));
        let (small_square, small_circle) = (Aabb2d::new(Vec2::X, Vec2::splat(s)), BoundingCircle::new(Vec2::Y, s));
        let (small_cube, small_sphere) = (Aabb3d::new(Vec3::X, Vec3::splat(s)), BoundingSphere::new(Vec3::Y, s));
    }
    Vec2 = [ray2.get_point(x), cast2.direction_recip().recip()];
    Vec3 = [ray3.get_point(x), cast3.direction_recip().clamp(Vec3A::NEG_ONE * 2.0, Vec3A::ONE * 2.0).into(), *InfinitePlane3d::new(size).normal];
    (Option<Vec2>, Option<Vec3>) = [(ray2.plane_intersection_point(q.xy(), line), ray3.plane_intersection_point(q, plane))];
    Option<f32> = [
        ray2.intersect_plane(q.xy(), line), ray3.intersect_plane(q, plane),
        cast2.aabb_intersection_at(&square), RayCast2d::new(p.xy(), Dir2::NEG_Y, limit).aabb_intersection_at(&square),
        cast3.aabb_intersection_at(&cube), RayCast3d::new(p, Dir3A::NEG_Y, limit).aabb_intersection_at(&cube),
        cast2.circle_intersection_at(&circle), cast3.sphere_intersection_at(&sphere),
        AabbCast2d::new(small_square, p.xy(), flat, limit).aabb_collision_at(square),
        AabbCast3d::new(small_cube, p, d, limit).aabb_collision_at(cube),
        BoundingCircleCast::new(small_circle, p.xy(), flat, limit).circle_collision_at(circle),
        BoundingSphereCast::new(small_sphere, p, d, limit).sphere_collision_at(sphere),
    ];
    bool = [
        cast2.intersects(&square), cast2.intersects(&circle), cast3.intersects(&cube), cast3.intersects(&sphere),
        AabbCast2d::from_ray(small_square, ray2, limit).intersects(&square),
        AabbCast3d::from_ray(small_cube, ray3, limit).intersects(&cube),
        BoundingCircleCast::from_ray(small_circle, ray2, limit).intersects(&circle),
        BoundingSphereCast::from_ray(small_sphere, ray3, limit).intersects(&sphere),
    ];
}

compare! {
    colors(p, size, s, x) {
        let (a, b) = (LinearRgba::new(size.x * 0.6, size.y * 0.6, size.z * 0.6, s), LinearRgba::rgb(p.x, p.y, p.z));
    }
    LinearRgba = [
        -a, a + b, a - b, a * x, x * a, a / 3.0, after(a, |c| *c += b), after(a, |c| *c -= b), after(a, |c| *c *= x),
        after(a, |c| *c /= 3.0), a.with_red(x), a.with_green(x), a.with_blue(x), a.with_alpha(x), after(a, |c| c.set_alpha(x)),
        a.mix(&b, s), after(a, |c| c.mix_assign(b, s)), a.lerp(b, s), a.interpolate_stable(&b, s),
        after(a, |c| c.smooth_nudge(&b, 2.0, s)), after(a, |c| c.interpolate_stable_assign(&b, s)), LinearRgba::gray(s),
        a.with_luminance(s), a.darker(s), a.lighter(s), LinearRgba::from_vec4(a.to_vec4()), LinearRgba::from_vec3(a.to_vec3()),
        LinearRgba::from_f32_array(a.to_f32_array()), LinearRgba::from_f32_array_no_alpha(a.to_f32_array_no_alpha()),
        LinearRgba::from_u8_array(a.to_u8_array()), LinearRgba::from_u8_array_no_alpha(b.to_u8_array_no_alpha()),
        LinearRgba::default(), LinearRgba::RED,
    ];
    f32 = [a.alpha(), a.luminance(), a.distance(&b), a.distance_squared(&b)];
    u32 = [a.as_u32() >> 16, a.as_u32() & 0xffff];
    bool = [a.is_fully_opaque(), a.is_fully_transparent()];
}
