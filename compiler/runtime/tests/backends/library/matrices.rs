//! The algebra of glam's matrices.

use super::*;

macro_rules! algebra {
    ($name:ident, $matrix:ident, $vector:ident, $size:literal, |$m:ident| $cut:expr, $function:ident($($axis:ident)*),
     $add:ident, $sub:ident, $mul:ident, $mul_vec:ident, $mul_transpose:ident) => {
        compare! {
            $name((p, q) in matrices() => (Mat4, Mat4)) {
                let (a, b): ($matrix, $matrix) = ({ let $m = p; $cut }, { let $m = q; $cut });
                let (v, index) = (b.y_axis, q.x_axis.min_position() % $size);
                let (mut product, mut changed) = (a, a);
                product *= b;
                *changed.col_mut(index) += v;
            }
            bits bool = [a.recip().is_finite(), (a.recip() - b.recip()).is_nan(), a.is_nan(), a.abs_diff_eq(b, 1.0), a == b];
            same $matrix = [
                $matrix::from_cols($(a.$axis),*), $function($(b.$axis),*), $matrix::from_cols_array(&a.to_cols_array()),
                $matrix::from_cols_array_2d(&a.to_cols_array_2d()), $matrix::from_diagonal(v), $matrix::default(),
                $matrix::transpose(&a), a.abs(), a.$add(&b), a.$sub(&b), a.mul_scalar(v.x), a.mul_diagonal_scale(v), changed,
            ];
            same $vector = [a.col(index), a.row(index), a.diagonal()];
            close $matrix = [a * b, product, a.$mul(&b), a.recip(), a.div_scalar(3.0), a.inverse(), a.inverse_or_zero()];
            close $vector = [a * v, a.$mul_vec(v), a.$mul_transpose(v)];
            close f32 = [a.determinant()];
        }
    };
}

algebra! {
    mat2s, Mat2, Vec2, 2, |m| Mat2::from_mat3(Mat3::from_mat4(m)), mat2(x_axis y_axis),
    add_mat2, sub_mat2, mul_mat2, mul_vec2, mul_transpose_vec2
}
algebra! {
    mat3s, Mat3, Vec3, 3, |m| Mat3::from_mat4(m), mat3(x_axis y_axis z_axis),
    add_mat3, sub_mat3, mul_mat3, mul_vec3, mul_transpose_vec3
}
algebra! {
    mat4s, Mat4, Vec4, 4, |m| m, mat4(x_axis y_axis z_axis w_axis),
    add_mat4, sub_mat4, mul_mat4, mul_vec4, mul_transpose_vec4
}

compare! {
    minors((m, (i, j)) in pairs(&[0, 1, 2, 3]).into_iter().map(|at| (matrices()[0].0, at)).collect::<Vec<_>>()
        => (Mat4, (usize, usize))) {
        let (plain, aligned, v) = (Mat3::from_mat4(m), Mat3A::from_mat4(m), Vec3A::from_vec4(m.col(i)));
    }
    same Mat2 = [
        Mat2::from_mat3_minor(plain, i % 3, j % 3), Mat2::from_mat3a_minor(aligned, i % 3, j % 3), Mat2::from_mat3a(aligned),
    ];
    same Mat3 = [Mat3::from_mat4_minor(m, i, j), Mat3::from(aligned)];
    close Mat3A = [mat3a(v, aligned.x_axis, aligned.z_axis) * aligned];
    close Vec3A = [plain.mul_vec3a(v), aligned.mul_transpose_vec3a(v), plain * v, aligned * v];
}
