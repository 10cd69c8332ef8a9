//! A GPU that is lost.

use super::*;

#[kernel]
fn double(values: &mut Field<i32>) -> i32 {
    for i in par(&values) {
        values[i] *= 2;
    }
    values[0]
}

#[kernel]
fn copy(from: &Field<i32>, to: &mut Field<i32>) {
    to[0] = from[0];
}

#[test]
fn whatever_comes_first_reports_the_loss_and_a_snapshot_outlives_it() {
    type Use = fn(&mut Field<i32>);
    let uses: [Use; 8] = [
        |values| assert_eq!(double(values), 0),
        |values| assert_eq!(values.to_vec(), [0; 3]),
        |values| values.write(&[4, 5, 6]).unwrap(),
        |values| assert_eq!(values.resize(9), Err(Error::Lost)),
        |values| assert_eq!(Snapshot::take(values).err(), Some(Error::Lost)),
        |values| assert_eq!(values.read_async().try_take(), Some(Err(Error::Lost))),
        |values| copy(values, &mut Field::zeros(&native(), 1).unwrap()),
        |_| {},
    ];
    for (index, first) in uses.into_iter().enumerate() {
        let device = if index % 2 == 0 { Device::new(Backend::Gpu) } else { Device::baseline_gpu() }.unwrap();
        let mut values = Field::from_slice(&device, 3, &[1, 2, 3]).unwrap();
        assert_eq!(double(&mut values), 2);
        let (kept, left) = (take(&values), take(&values));
        kept.move_to_host().unwrap();
        let mut unread = values.read_async();
        device.sync().unwrap();
        assert!(!device.is_lost());

        device.destroy_gpu();
        first(&mut values);
        assert_eq!(device.sync(), Err(Error::Lost), "use {index}");
        uses.iter().for_each(|later| later(&mut values));
        assert_eq!((unread.try_take(), left.move_to_host()), (Some(Err(Error::Lost)), Err(Error::Lost)));
        assert!(device.is_lost() && device.sync() == Err(Error::Lost));

        let mut values = Field::zeros(&Device::new(Backend::Gpu).unwrap(), 0).unwrap();
        kept.restore(&mut values).unwrap();
        assert_eq!((double(&mut values), values.to_vec()), (4, vec![4, 8, 12]));
    }
}
