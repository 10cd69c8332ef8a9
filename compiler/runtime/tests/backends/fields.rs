//! Fields from the host's side.

use eddy_runtime::Error;

use super::*;

#[kernel]
fn number(cells: &mut Field2<i32>) {
    for cell in par(&cells) {
        cells[cell] += 10 * cell.x + cell.y;
    }
}

#[test]
fn the_last_index_is_contiguous() {
    everywhere(|device| {
        let mut cells = Field2::zeros(device, [2, 3]).unwrap();
        number(&mut cells);
        assert_eq!(cells.to_vec(), [0, 1, 2, 10, 11, 12]);
        assert_eq!((cells.shape(), cells.len(), cells[[1, 0]], cells[ivec2(0, 2)]), (ivec2(2, 3), 6, 10, 2));
    });
}

#[test]
fn host_writes_and_launches_see_each_other() {
    #[kernel]
    fn corner(cells: &Field2<i32>) -> i32 {
        cells[[1, 1]]
    }
    everywhere(|device| {
        let mut cells = Field2::from_slice(device, [2, 2], &[1, 2, 3, 4]).unwrap();
        cells[[1, 1]] = 100;
        assert_eq!(corner(&cells), 100);
        number(&mut cells);
        cells[[0, 1]] += 1000;
        number(&mut cells);
        assert_eq!(cells.to_vec(), [1, 1004, 23, 122]);
        cells[[1, 1]] = 5;
        cells.fill(7);
        assert_eq!(corner(&cells), 7);
        cells.fill(0);
        assert_eq!(cells.to_vec(), [0; 4]);
    });
}

#[test]
fn elements_have_no_padding() {
    #[derive(Element, Clone, Copy)]
    struct Point {
        position: Vec3,
        size: f32,
    }
    everywhere(|device| {
        let points = [8.0, 9.0].map(|size| Point { position: Vec3::ONE, size });
        assert_eq!(mapped!(device, points, |point, Point| -> f32 { point.size * point.position.z }), [8.0, 9.0]);
    });
}

#[test]
fn a_readback_holds_the_moment_that_it_was_asked_for() {
    everywhere(|device| {
        let mut cells = Field2::from_slice(device, [1, 2], &[5, 5]).unwrap();
        number(&mut cells);
        let mut readback = cells.read_async();
        number(&mut cells);
        device.sync().unwrap();
        assert_eq!((readback.try_take(), readback.try_take()), (Some(Ok(vec![5, 6])), None));
    });
}

#[test]
fn an_empty_field_runs_no_iteration() {
    everywhere(|device| {
        let mut cells = Field2::from_slice(device, [0, 7], &[]).unwrap();
        number(&mut cells);
        cells.fill(1);
        assert!(cells.is_empty() && cells.to_vec().is_empty());
    });
}

#[test]
fn bad_shapes_are_refused() {
    everywhere(|device| {
        let message = |error: Error| error.to_string();
        assert_eq!(message(Field::<f32>::zeros(device, -1).unwrap_err()), "a field cannot have the negative shape -1");
        assert_eq!(
            message(Field2::<f32>::zeros(device, [-2, -3]).unwrap_err()),
            "a field cannot have the negative shape [-2, -3]"
        );
        let mut cells = field(device, &[1, 2]);
        assert_eq!(message(cells.write(&[3]).unwrap_err()), "a field of shape 2 has 2 elements, but 1 were given");
        assert_eq!(cells.to_vec(), [1, 2]);
        for error in [
            Field3::<Mat4>::zeros(device, [i32::MAX; 3]).unwrap_err(),
            Field::<Mat4>::zeros(device, i32::MAX).unwrap_err(),
        ] {
            assert!(matches!(&error, Error::Limit(text) if text.contains("bytes, but the limit of the")), "{error}");
        }
    });
}

#[test]
fn a_gpu_names_the_limit_that_a_field_or_a_kernel_is_beyond() {
    #[kernel]
    fn gather(all: &[Field<i32>; 8]) -> i32 {
        let [a, b, c, d, e, f, g, h] = all;
        a[0] + b[0] + c[0] + d[0] + e[0] + f[0] + g[0] + h[0]
    }
    let device = Device::baseline_gpu().unwrap();
    let error = Field::<f32>::zeros(&device, (32 << 20) + 1).unwrap_err().to_string();
    assert_eq!(
        error,
        "a field of shape 33554433 needs 134217732 bytes, but the limit of the gpu backend on this device is 134217728"
    );
    gather(&std::array::from_fn(|_| field(&device, &[1])));
    assert!(device.sync().unwrap_err().to_string().contains("but this GPU allows 7"));
}

#[test]
fn fields_of_two_devices_do_not_launch() {
    #[kernel]
    fn copy(from: &Field<i32>, to: &mut Field<i32>) {
        to[0] = from[0];
    }
    let other = Device::new(Backend::Native).unwrap();
    everywhere(|device| {
        assert_eq!(output(device, 1, |to| copy(&field(&other, &[1]), to)), [0]);
        for device in [device, &other] {
            assert!(matches!(device.sync(), Err(Error::MixedDevices { kernel: "copy", .. })));
        }
        assert_eq!(output(device, 1, |to| copy(&field(&device.clone(), &[1]), to)), [1]);
    });
}
