//! Fields from the host's side.

use eddy_runtime::__private::{SharedGpu, find_adapter};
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
fn a_gpu_names_the_limit_that_a_field_is_beyond() {
    let device = Device::baseline_gpu().unwrap();
    let error = Field::<f32>::zeros(&device, (32 << 20) + 1).unwrap_err().to_string();
    assert_eq!(
        error,
        "a field of shape 33554433 needs 134217732 bytes, but the limit of the gpu backend on this device is 134217728"
    );
}

#[test]
#[allow(clippy::needless_range_loop, reason = "a kernel cannot zip arrays")]
fn a_loop_can_use_more_buffers_than_a_gpu_binds() {
    #[derive(KernelArg)]
    struct Many {
        inputs: [Field<IVec2>; 18],
        outputs: [Field<f32>; 18],
        counts: Field<u32>,
        total: Global<f32>,
        chosen: List<i32>,
    }
    /// It has loads, stores, a histogram, a reduction, a push and an outer variable, then an indirect dispatch, and serial code.
    #[kernel]
    fn mix(many: &mut Many, len: i32) -> i32 {
        let Many { inputs, outputs, counts, total, chosen } = many;
        let mut most = 0;
        for i in par(0..len) {
            for k in 0..18 {
                outputs[k][i] += inputs[k][i].element_sum() as f32;
            }
            counts[i % 4] += 1;
            **total += 0.5;
            most = most.max(inputs[17][i].x);
            if i % 2 == 0 {
                chosen.push(i);
            }
        }
        for n in par(&chosen) {
            for k in 0..18 {
                outputs[k][chosen[n]] += inputs[k][0].y as f32;
            }
        }
        for k in 0..18 {
            most += outputs[k][1] as i32 + inputs[k][0].y;
        }
        most
    }
    everywhere(|device| {
        // Other fields are the smallest in each round, so they are packed in another way.
        for (len, size) in [(300, (|k| 300 << (k % 4)) as fn(i32) -> i32), (70, |k| 2000 >> (k % 5))] {
            let input = |k| field(device, &Vec::from_iter((0..size(k)).map(|i| ivec2(i, k))));
            let mut many = Many {
                inputs: std::array::from_fn(|k| input(k as i32)),
                outputs: std::array::from_fn(|k| field(device, &vec![1.0; size(k as i32) as usize])),
                counts: field(device, &[0; 4]),
                total: Global::new(device, 2.0).unwrap(),
                chosen: List::with_capacity(device, len).unwrap(),
            };
            assert_eq!(mix(&mut many, len), len - 1 + (0..18).map(|k| 2 + 2 * k).sum::<i32>());
            for (k, output) in (0..).zip(&many.outputs) {
                let expected = |i| if i < len { 1 + i + k + (1 - i % 2) * k } else { 1 } as f32;
                assert_eq!(output.to_vec(), Vec::from_iter((0..size(k)).map(expected)));
            }
            assert_eq!(many.counts.to_vec(), [0, 1, 2, 3].map(|rest| (len as u32 + 3 - rest) / 4));
            assert_eq!((*many.total, many.chosen.len()), (2.0 + 0.5 * len as f32, len / 2));
            mix(&mut many, 5000);
            assert!(device.sync().unwrap_err().to_string().contains("is out of range"));
        }
    });
}

#[test]
fn float_sums_beside_counters_work_with_few_bindings() {
    #[kernel]
    #[allow(clippy::needless_range_loop, reason = "a kernel cannot iterate over fields")]
    fn tally(tables: &mut [Field<(f32, u32)>; 7]) {
        for i in par(0..4000) {
            for k in 0..7 {
                tables[k][i * 7 % 2000].0 += 0.5;
                tables[k][i * 7 % 2000].1 += 3;
            }
        }
    }
    let check = |device: &Device| {
        let mut tables = std::array::from_fn(|_| Field::zeros(device, 2000).unwrap());
        tally(&mut tables);
        device.sync().unwrap();
        assert!(tables.iter().all(|table| table.to_vec() == [(1.0, 6); 2000]));
    };
    everywhere(check);
    // The default limits allow eight storage buffers.
    let adapter = find_adapter(wgpu::Backends::from_env().unwrap_or_default()).unwrap();
    let required_features = adapter.features() & wgpu::Features::SHADER_FLOAT32_ATOMIC;
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    check(&Device::sharing(Backend::Gpu, Some(SharedGpu { adapter, device, queue })).unwrap());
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
